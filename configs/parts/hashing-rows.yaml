# The hashing methods at the three usual code lengths.
preprocess: [l2]
methods:
  cvh: &lengths {bits: {each: [16, 32, 64]}}
  scm-orth: *lengths
  scm-seq: *lengths
  cmfh: *lengths
  lssh: *lengths
  seph: *lengths
  dch: *lengths
  dlfh: *lengths
  kdlfh: *lengths
  lcmfh: *lengths
  scratch: *lengths
  batch: *lengths
  ppr-hash: *lengths
evaluation:
  metrics: [map]  # papers often add map@50, radius-precision@2 and radius-curve
