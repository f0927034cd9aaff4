# The Wikipedia set of Rasiwasia et al. with its own split: SCSL, PPR and classical baselines.
# Add --tune to cross-validate them. The published scores need --set evaluation.ap=11-point.
extends: parts/wiki-data
methods:
  cca: {dim: 9}
  # The two views differ greatly in scale, which most baselines cannot absorb.
  kcca: &subspace {dim: 9, preprocess: [standardize]}
  pls: *subspace
  kpls: *subspace
  blm: *subspace
  gmblm: *subspace
  ucdfe: *subspace
  ugmlda: *subspace
  ugmmfa: *subspace
  scsm: &labels {preprocess: [standardize]}
  cca-3v: *subspace
  ml-cca: *subspace
  cdfe: *subspace
  gmlda: *subspace
  gmmfa: *subspace
  scm: *subspace
  sm: *labels
  lcfs: *labels
  jfssl: *labels
  regression:
  scsl: {dim: 9}
  ppr:
published:
  source: Sharma et al., CVPR 2012, Table 3
  relevance: any
  ap: 11-point
  map:
    cca:   {image->text: 0.182, text->image: 0.209}
    pls:   {image->text: 0.207, text->image: 0.192}
    blm:   {image->text: 0.237, text->image: 0.144}
    gmlda: {image->text: 0.272, text->image: 0.232}
    gmmfa: {image->text: 0.264, text->image: 0.231}
    sm:    {image->text: 0.225, text->image: 0.223}
    scm:   {image->text: 0.277, text->image: 0.226}
