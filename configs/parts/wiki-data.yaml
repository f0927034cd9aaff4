# The Wikipedia set of Rasiwasia et al., with its own split.
dataset:
  path: data/wiki.h5
  source: {kind: wiki, root: data/wiki}
  shape: {train: 2173, test: 693, labels: 10, views: {image: 128, text: 10}}
  download:  # a third party's copies of the published files
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/raw_features.mat
      checksum: sha256:ca628f765a69575e168ab29eb97f5ade12fadf47b31de1328c7ff631c7f225ae
      into: data/wiki
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/categories.list
      checksum: sha256:4929f3ee00e9de9ffe11f9ab18fc8919b0f6182cc801309409df2f2d05e2b0f5
      into: data/wiki
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/trainset_txt_img_cat.list
      checksum: sha256:30c1ba8afbe90da5986de9b12496b6dd2e4680d3876b79ab7aae2e437d5819a3
      into: data/wiki
    - url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/testset_txt_img_cat.list
      checksum: sha256:ec3123ee31cc89dd95fbeb23eb73b2ecfd1d8909bba863723471aad99408c1eb
      into: data/wiki
