version: "3.1"

nlu:
  - intent: greet
    examples: |
      - hello
      - hi there
      - good morning
  - intent: find_hotel
    examples: |
      - I need a hotel
      - find me a room
      - a hotel in the [north](area)
      - anything in the [centre](area)?
      - the [south](area), please
  - intent: ask_parking
    examples: |
      - is there parking?
      - does it have parking?
      - can I park my car?
  - intent: book
    examples: |
      - book it
      - yes, book that
      - I'll take it
  - intent: goodbye
    examples: |
      - bye
      - goodbye
      - thanks, bye
  - lookup: area
    examples: |
      - north
      - south
      - east
      - west
      - centre
