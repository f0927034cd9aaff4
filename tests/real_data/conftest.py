import pytest

from tests.support.projects import write_config


@pytest.fixture
def configs(real_data, folder):
    """stand-in.yaml and sample.yaml in the working directory, and the files for wiki.yaml."""
    (folder / "data").mkdir()
    (folder / "data/wiki").symlink_to(real_data / "wiki")
    for name, origin, subset in (
        ("stand-in", "voc2007", "multi-label"),
        ("sample", "nus-wide-sample", "all"),
    ):
        file, source = real_data / origin / "features.npz", {"kind": "arrays"}
        for split in ("train", "test"):
            views = {"image": f"{file}:resnet50_{split}", "text": f"{file}:tags_{split}"}
            source[split] = {"views": views, "labels": f"{file}:labels_{split}"}
        dataset = {"source": source, "subset": subset}
        write_config(
            source, f"{name}.yaml", name=name, dataset=dataset, preprocess=["l2"], methods=["scsl"]
        )
