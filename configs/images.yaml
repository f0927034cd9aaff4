# Your own images with tags or captions, listed in a CSV file. Needs the [extract] extra.
#   scsl train --config images.yaml --set dataset.source.csv=photos/items.csv
dataset:
  source: {kind: files, csv: data/items.csv, image: microsoft/resnet-50, text: counts}
preprocess: [l2]
methods:
  cca: {tune: true}
  regression: {tune: true, if_labelled: true}
  scsl: {tune: true, if_labelled: true}
  ppr: {tune: true}
