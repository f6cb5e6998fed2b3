version: "3.1"

intents: [greet, find_hotel, ask_parking, book, goodbye, faq]
entities: [area]
actions: [action_find_hotel, action_book]

slots:
  area:
    type: text
    influence_conversation: false
    mappings: [{type: from_entity, entity: area}]
  hotel:
    type: any
    mappings: [{type: custom}]
  price:
    type: any
    mappings: [{type: custom}]
  parking:
    type: any
    mappings: [{type: custom}]

forms:
  hotel_form:
    required_slots: [area]

# Those with an act in everlearn.yml are said as written here only when the generator has no sentence.
responses:
  utter_greet:
    - text: Hello! I can find you a hotel.
  utter_ask_area:
    - text: Which part of town would you like?
      buttons:
        - {title: North, payload: '/find_hotel{{"area": "north"}}'}
        - {title: Centre, payload: '/find_hotel{{"area": "centre"}}'}
  utter_offer:
    - text: I suggest {hotel}, in the {area}.
      buttons:
        - {title: "Book {hotel}", payload: /book}
  utter_parking:
    - text: Please ask {hotel} about parking.
  utter_no_hotel:
    - text: I found no hotel there.
  utter_booked:
    - text: Booked, as {reference}.
  utter_choose_first:
    - text: Let's choose a hotel first.
  utter_faq/pets:
    - text: All our hotels take dogs.
  utter_faq/check_in:
    - text: You can check in from 3 pm.
  utter_rephrase:
    - text: Sorry, I can only help with hotels.
  utter_goodbye:
    - text: Enjoy your stay!
    - text: Goodbye!
      condition: [{type: slot, name: hotel, value: null}]
