# The SCSL paper's VOC2007 subset, from public downloads alone. The tags are model-labelled,
# by a detector, so these are not the paper's features. Needs the [detect] extra.
#   scsl train --config voc-public.yaml --download
name: voc-public
dataset:
  path: data/voc-public.h5
  download:
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar
      checksum: md5:c52e279531787c972589f7e41ab4ae64
      into: data/voc2007
    - url: https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar
      checksum: md5:b6e924de25625d8de591ea690078ad9f
      into: data/voc2007
  source:
    kind: voc2007
    root: data/voc2007
    image: {model: microsoft/resnet-50}
    text: {detector: facebook/detr-resnet-50}
  subset: multi-label
  shape: {train: 2203, test: 2111, labels: 20, views: {image: 2048, text: 90}}
preprocess: {image: [l2], text: [l2]}
methods:
  # As in the paper: PCA before every baseline, and five-fold cross-validation.
  cca: &baseline {tune: true, preprocess: [l2, {pca: 0.95}]}
  kcca: *baseline
  cca-3v: *baseline
  blm: *baseline
  pls: *baseline
  kpls: *baseline
  gmlda: *baseline
  scm: *baseline
  jfssl: *baseline
  ml-cca: *baseline
  # Its alpha is tuned too, as the paper's value is on another scale: see docs/background/scsl.md.
  scsl: {dim: 20, tune: true}
evaluation: {relevance: any}  # the paper states no rule: see docs/how-to/tables.md
table: {style: paper, names: {ml-cca: ML-CCA}}
figures:  # to name sweep is to have a report run it, for the paper's Fig. 5
  draw: [sweep, precision-recall, precision-scope, per-label, examples, objective,
         label-correlation, times]
