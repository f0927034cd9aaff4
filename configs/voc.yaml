# Table 2 of the SCSL paper: the multi-label images of PASCAL VOC2007.
extends: parts/voc-downloads
dataset:
  path: data/voc.h5
  source:
    kind: voc2007
    root: data/voc2007
    image: {model: microsoft/resnet-50}  # or your own features: {train: f.mat:A, test: f.mat:B}
    text: {ranks: both}  # Hwang and Grauman's 798 tag ranks
  subset: multi-label
  shape: {train: 2203, test: 2111, labels: 20, views: {image: 4096, text: 798}}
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
  draw: [sweep, precision-recall, precision-scope, per-label, objective, label-correlation, times]
published:
  source: Xu, Zhu and Zhao, Table 2
  map:
    cca:    {image->text: 0.2651, text->image: 0.2579, average: 0.2615}
    kcca:   {image->text: 0.2728, text->image: 0.2682, average: 0.2705}
    cca-3v: {image->text: 0.2935, text->image: 0.2754, average: 0.2845}
    blm:    {image->text: 0.2698, text->image: 0.2661, average: 0.2680}
    pls:    {image->text: 0.2773, text->image: 0.2582, average: 0.2678}
    kpls:   {image->text: 0.2895, text->image: 0.2706, average: 0.2801}
    gmlda:  {image->text: 0.3072, text->image: 0.2598, average: 0.2835}
    scm:    {image->text: 0.3259, text->image: 0.3073, average: 0.3166}
    jfssl:  {image->text: 0.3458, text->image: 0.3123, average: 0.3291}
    ml-cca: {image->text: 0.3399, text->image: 0.3068, average: 0.3234}
    scsl:   {image->text: 0.3626, text->image: 0.3287, average: 0.3457}
