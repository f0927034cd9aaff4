# Zero-shot retrieval: one pretrained model encodes both views, and nothing is trained.
# Needs the [extract] extra.
#   scsl train --config zero-shot --set dataset.source.captions=photos/Flickr8k.token.txt
dataset:
  source:
    kind: files
    captions: data/captions.csv  # or Flickr's token file, or COCO's or Karpathy's JSON
    image: &model {model: google/siglip-base-patch16-224}
    text: *model
    split: {test: all}  # of a list that has its own split, the test items
methods:
  identity:
evaluation:
  relevance: pair
  metrics: [hit@1, hit@5, hit@10, median-rank]
