# Model-written examples for docs/tutorial.md. `[Friday](day)` marks "Friday" as the entity `day`.
nlu:
  - intent: book_room
    examples: |
      - I'd like a [double](room) room for [Friday](day)
      - Book me a [single](room) room on [Monday](day)
      - Do you have a [family](room) room free on [Saturday](day)?
      - Can I reserve a [double](room) for [tomorrow](day)?
      - We need a [family](room) room for [Sunday](day) night
      - Please hold a [single](room) for me on [Tuesday](day)
      - Is there a vacancy [tonight](day)?
      - I want to stay on [Wednesday](day)
      - Any rooms left for [Thursday](day)?
      - I want to book a [double](room) room
      - Could I have a [single](room) room, please?
      - Reserve a [family](room) room for us
      - I'd like to make a booking
      - I need a room
      - A [double](room) room for [Saturday](day), please
      - Can you book a [single](room) room for [Friday](day)?
  - intent: cancel_booking
    examples: |
      - Please cancel my booking
      - I can't come after all
      - Cancel my room for [Monday](day)
      - Drop my reservation for [Saturday](day)
      - We no longer need the room
      - I want to cancel and get my money back
      - Our plans have changed, so call it off
      - Can you undo my booking?
      - I won't be staying on [Friday](day), please cancel
      - I'd like to withdraw my reservation
      - Cancel the [double](room) room that I booked
      - Please cancel [tomorrow](day)'s stay
  - intent: question
    examples: |
      - What time is breakfast?
      - How much is parking?
      - When does the sauna open?
      - Is the gym free?
      - Are pets allowed?
      - What does a massage cost?
      - How do I get there from the airport?
      - When is check-out?
      - Do you have Wi-Fi?
      - Which cards do you accept?
      - Can I leave my luggage with you?
      - Where is the restaurant?
      - Can I charge my car?
      - How much does breakfast cost?
