# Hashing on MIRFlickr-25K's usual 20,015 pairs: 2,000 queries search the other 18,015.
# Point the views and labels at your own files. The tags and labels are named as they circulate.
name: mirflickr
dataset:
  source:
    kind: arrays
    all:
      views:
        image: data/mirflickr/image-features.npy
        text: "data/mirflickr/mirflickr25k-yall.mat:YAll"
      labels: "data/mirflickr/mirflickr25k-lall.mat:LAll"
    split: {test: 2000, gallery: rest, train: 10000, seed: 0}
  shape: {train: 10000, test: 2000, gallery: 18015, labels: 24, views: {image: 4096, text: 1386}}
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
