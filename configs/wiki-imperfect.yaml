# The Wikipedia set with wrong labels, mismatched pairs, missing views and few labels.
# For unseen classes, add --set training= --set repeats.vary=split and
# --set 'dataset.source.split={test: 693, unseen_classes: 0.5}'.
extends: parts/wiki-data
methods:
  cca:
  gmlda: &standardized {preprocess: [standardize]}
  scm: *standardized
  scsl:
  ppr:
training:
  separately: true
  label_noise: {each: [0, 0.2, 0.4, 0.6, 0.8]}
  noise_kind: symmetric
  pair_noise: {each: [0, 0.2, 0.4, 0.6, 0.8]}
  paired_share: {each: [0.1, 0.3, 0.5, 1]}
  label_share: {each: [0.1, 0.25, 0.5, 1]}
repeats: {count: 3}
table: {columns: [average], digits: 3}
figures: {draw: [variants], ours: ppr}
