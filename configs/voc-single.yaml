# Liang et al.'s protocol for the method SCSM, on VOC2007: single-label images, GIST and tag ranks.
extends: [parts/voc-downloads, parts/scsm-rows]
dataset:
  source: {kind: voc2007, root: data/voc2007, image: {field: gist}, text: {ranks: absolute}}
  subset: single-label
  shape: {train: 2808, test: 2841, labels: 20, views: {image: 512, text: 399}}
preprocess: [standardize]
