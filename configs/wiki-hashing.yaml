# Hashing on the Wikipedia set: the 693 test pairs query the 2,173 training pairs.
# Each baseline has its authors' penalty and their way to encode the database, which reproduces
# the published scores. Only rows of one mode compete.
extends: parts/wiki-data
methods:
  cvh: {bits: &lengths {each: [16, 32, 64, 128]}, database: view, penalty: 1e-4}
  scm-orth: {bits: *lengths, database: view, penalty: 1e-6}
  scm-seq: {bits: *lengths, database: view, penalty: 1e-6}
  cmfh: {bits: *lengths, database: fused, gamma: 0.01}
  lssh: {bits: *lengths, database: fused, rho: 0.2}
  seph: {bits: *lengths, database: fused, penalty: 0.01}
  dch: {bits: *lengths, database: learnt, penalty: 0.01}
  dlfh: {bits: *lengths, database: learnt, penalty: 1e-6}
  kdlfh: {bits: *lengths, database: learnt, penalty: 0.01}
  lcmfh: {bits: *lengths, database: learnt, gamma: 1e-3}
  scratch: {bits: *lengths, database: learnt, gamma: 5}
  batch: {bits: *lengths, database: learnt, penalty: 0.01}
  alech: {bits: *lengths, database: learnt, penalty: 0}
  lemon: {bits: *lengths, database: learnt, penalty: 1, chunk: 500}
  ocmfh: {bits: *lengths, database: learnt, gamma: 1e-3, chunk: 500}
  ppr-hash: {bits: *lengths, database: learnt}
evaluation:
  gallery: train
  metrics: [map]  # papers often add map@50, radius-precision@2 and radius-curve
repeats: 3
published:
  source: Lin et al., CVPR 2015, as Mandal and Biswas reprint it in their Table 1
  relevance: any
  ap: full
  map:
    scm-seq@bits=16:  {image->text: 0.221, text->image: 0.213}
    scm-seq@bits=32:  {image->text: 0.233, text->image: 0.236}
    scm-seq@bits=64:  {image->text: 0.244, text->image: 0.247}
    scm-seq@bits=128: {image->text: 0.259, text->image: 0.257}
    cmfh@bits=16:     {image->text: 0.213, text->image: 0.488}
    cmfh@bits=32:     {image->text: 0.225, text->image: 0.513}
    cmfh@bits=64:     {image->text: 0.236, text->image: 0.526}
    cmfh@bits=128:    {image->text: 0.241, text->image: 0.537}
    lssh@bits=16:     {image->text: 0.214, text->image: 0.503}
    lssh@bits=32:     {image->text: 0.221, text->image: 0.522}
    lssh@bits=64:     {image->text: 0.221, text->image: 0.529}
    lssh@bits=128:    {image->text: 0.221, text->image: 0.534}
    seph@bits=16:     {image->text: 0.276, text->image: 0.631}
    seph@bits=32:     {image->text: 0.296, text->image: 0.658}
    seph@bits=64:     {image->text: 0.304, text->image: 0.663}
    seph@bits=128:    {image->text: 0.313, text->image: 0.669}
