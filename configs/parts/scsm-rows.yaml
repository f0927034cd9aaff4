# SCSM and the methods that Liang et al. compare it with, all tuned.
methods:
  cca: &tuned {tune: true}
  pls: *tuned
  gmblm: *tuned
  ucdfe: *tuned
  ugmlda: *tuned
  ugmmfa: *tuned
  scsm: *tuned
  cdfe: *tuned
  gmlda: *tuned
  gmmfa: *tuned
  lcfs: *tuned
  jfssl: *tuned
