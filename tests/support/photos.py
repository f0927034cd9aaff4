"""A folder of coloured squares with tags, and its config."""

from tests.support.projects import write_config
from tests.support.publishers import write_image, write_lines

COLOURS = {"red": (190, 0, 0), "green": (0, 190, 0), "<b>x</b>": (0, 0, 190)}
TAGS = ["sunset fire", "grass leaf", "sea sky", "sunset", "grass", "sea"]
ROWS = [
    (
        f"images/{i}.png",
        f"{TAGS[i % 6]} day{i % 5}",
        list(COLOURS)[i % 3],
        "train" if i < 24 else "test",
    )
    for i in range(36)
]


def write_items(rows):
    write_lines("photos/items.csv", ["image,tags,labels,split", *map(",".join, rows)])


def write_photos():
    for image, _, label, _ in ROWS:
        write_image(f"photos/{image}", COLOURS[label])
    write_items(ROWS)
    write_config({"kind": "files", "csv": "photos/items.csv"})
