# Start the server with EVERLEARN_RASA_MAPPING set to this file.
responses_from: domain.yml
fallback: Sorry, I don't have that detail yet.

acts:
  utter_offer: inform(name={hotel}; area={area}; price=£{price:.2f})
  utter_parking: inform(name={hotel}; parking={parking})
  utter_no_hotel: nooffer(area={area}; stars={stars?})
  utter_booked: book(reference={reference})
