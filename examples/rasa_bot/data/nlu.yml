# Upload this with `everlearn learn`. Rasa trains no NLU on it.
version: "3.1"

nlu:
  - intent: greet
    examples: |
      - hello
      - hi there
      - good morning
      - hey
      - good evening
      - hello, is anyone there?
      - hi, how are you?
      - morning!
      - hiya
      - good afternoon
  - intent: find_hotel
    examples: |
      - I need a hotel
      - find me a room
      - I'm looking for somewhere to stay
      - can you find me a place to sleep tonight?
      - a hotel in the [north](area)
      - anything in the [centre](area)?
      - the [south](area), please
      - I'd like to stay in the [east](area)
      - is there a room in the [city centre](area)?
      - somewhere [central](area) would be good
      - what have you got in the [north](area) of town?
      - [south](area)
  - intent: ask_parking
    examples: |
      - is there parking?
      - does it have parking?
      - can I park my car?
      - where do I leave the car?
      - is there a car park?
      - do they have a garage?
      - I'm driving, can I park there?
      - is parking included?
      - what about parking
      - any parking spaces?
  - intent: book
    examples: |
      - book it
      - yes, book that
      - I'll take it
      - please reserve it
      - go ahead and book
      - that one will do
      - make the reservation
      - reserve that room for me
      - sounds good, book it please
      - I'd like to book that one
  - intent: faq/pets
    examples: |
      - can I bring my dog?
      - are pets allowed?
      - do they take dogs?
      - I'm travelling with a cat
      - is it pet friendly?
  - intent: faq/check_in
    examples: |
      - when can I check in?
      - what time is check-in?
      - how early can I get the room?
      - can I arrive at noon?
      - from when is the room ready?
  - intent: goodbye
    examples: |
      - bye
      - goodbye
      - thanks, bye
      - see you
      - that's all, thanks
      - good night
      - bye for now
      - see you later
      - I'm done
      - have a nice day
  - intent: out_of_scope
    examples: |
      - what's the weather like?
      - order me a pizza
      - who is the prime minister?
      - tell me a joke
      - what was the football score?
  - synonym: centre
    examples: |
      - city centre
      - central
      - center
      - downtown
  - lookup: area
    examples: |
      - north
      - south
      - east
      - west
      - centre
