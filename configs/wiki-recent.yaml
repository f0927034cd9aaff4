# The recent baselines beside PPR on the Wikipedia set: clean, and at each study's hardest value.
# It needs the extra `deep`. Hashing rows have 32 bits, and encode the gallery from its view.
extends: parts/wiki-data
methods:
  cca:
  gmlda: &standardized {preprocess: [standardize]}
  scm: *standardized
  scsl:
  ppr:
  mrl:
  sdml:
  rcl:
  rshnl:
  nrch:
  ucch:
  djsrh:
  dgcpn:
  alech:
  lemon:
  ocmfh:
training:
  separately: true
  label_noise: {each: [0, 0.8]}
  noise_kind: symmetric
  pair_noise: {each: [0.8]}
  paired_share: {each: [0.1]}
  label_share: {each: [0.1]}
repeats: {count: 3}
table: {columns: [average], digits: 3}
