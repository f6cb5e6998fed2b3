nlu:
  url: http://127.0.0.1:8000/rasa
  # token: ${EVERLEARN_KEY}  # where the server has keys

nlg:
  url: http://127.0.0.1:8000/rasa/nlg
  # token: ${EVERLEARN_KEY}

action_endpoint:
  url: http://127.0.0.1:5055/webhook
