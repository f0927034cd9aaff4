# MAP@50 of CMFH and LSSH on the Wikipedia set, as the DJSRH paper tabulates them.
# The 693 test pairs query the fused codes of the 2,173 training pairs.
extends: parts/wiki-data
methods:
  cmfh: {bits: &lengths {each: [16, 32, 64, 128]}, database: fused, gamma: 0.01}
  lssh: {bits: *lengths, database: fused, rho: 0.2}
evaluation:
  gallery: train
  metrics: [map@50]
repeats: 3
published:
  source: Su, Zhong and Zhang, ICCV 2019, who do not name these baselines' features
  relevance: any
  metric: map@50
  map:
    cmfh@bits=16:  {image->text: 0.251, text->image: 0.595}
    cmfh@bits=32:  {image->text: 0.253, text->image: 0.601}
    cmfh@bits=64:  {image->text: 0.259, text->image: 0.616}
    cmfh@bits=128: {image->text: 0.263, text->image: 0.622}
    lssh@bits=16:  {image->text: 0.197, text->image: 0.569}
    lssh@bits=32:  {image->text: 0.208, text->image: 0.593}
    lssh@bits=64:  {image->text: 0.199, text->image: 0.593}
    lssh@bits=128: {image->text: 0.195, text->image: 0.595}
