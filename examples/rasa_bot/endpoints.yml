nlg:
  url: http://127.0.0.1:8000/rasa/nlg
  # token: ${EVERLEARN_KEY}  # where the server has keys

action_endpoint:
  url: http://127.0.0.1:5055/webhook
