recipe: default.v1
assistant_id: everlearn-hotels
language: en

# Everlearn is the NLU: see endpoints.yml.
pipeline: []

policies:
  - name: RulePolicy
