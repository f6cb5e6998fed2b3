recipe: default.v1
assistant_id: everlearn-hotels
language: en

# No neural network, so that it trains in seconds.
pipeline:
  - name: WhitespaceTokenizer
  - name: CountVectorsFeaturizer
  - name: LogisticRegressionClassifier
  - name: RegexEntityExtractor

policies:
  - name: RulePolicy
