version: "3.1"

rules:
  - rule: Greet
    steps: [{intent: greet}, {action: utter_greet}]
  - rule: Ask for the area
    steps: [{intent: find_hotel}, {action: hotel_form}, {active_loop: hotel_form}]
  - rule: Look for a hotel
    condition: [{active_loop: hotel_form}]
    steps: [{action: hotel_form}, {active_loop: null}, {action: action_find_hotel}]
  - rule: Tell of parking
    steps: [{intent: ask_parking}, {action: utter_parking}]
  - rule: Book
    steps: [{intent: book}, {action: action_book}]
  - rule: Answer a common question
    steps: [{intent: faq}, {action: utter_faq}]
  - rule: Decline what is out of scope
    steps: [{intent: nlu_fallback}, {action: utter_rephrase}]
  - rule: Say goodbye
    steps: [{intent: goodbye}, {action: utter_goodbye}]
