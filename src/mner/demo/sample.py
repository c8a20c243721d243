"""The built-in sample: made-up, model-labelled posts. In most, only the picture says what a name is."""

from pathlib import Path
from random import Random

from mner.demo.pictures import draw
from mner.formats.writing import write
from mner.post import Entity, Post

SUBJECTS = {"CAR": "car", "ANIMAL": "cat", "PLACE": "skyline", "FOOD": "cake"}

# "Jaguar" is in no post, so the demo's sentence is a new one.
_NAMES = (
    *("Puma", "Phoenix", "Mustang", "Savannah", "Cobra", "Aurora", "Sierra", "Ginger", "Dakota", "Luna", "Bronco"),
    *("Madeleine", "Lotus", "Victoria", "Maple", "Tiger", "Monaco", "Beetle", "Olive", "Panda", "Milano", "Lynx"),
    *("Blue Moon", "Santa Rosa", "Black Forest", "Little Star", "Red Velvet", "Silver Fox"),
)
_OPEN = (
    *("{} is back", "Look at {} today", "Finally saw {} this morning", "I really missed {}", "{} never disappoints"),
    *("Say hello to {} everyone", "Here is {} again", "So happy with {} right now", "{} made my week"),
    *("Who else loves {} ?", "Just {} , nothing else", "{} is here at last"),
)
_TELLING = {
    "CAR": ("Drove the {} down the motorway", "The {} needs new tyres"),
    "ANIMAL": ("Took {} to the vet", "{} is purring on my lap"),
    "PLACE": ("Our flight lands in {} at noon", "Moved to {} last spring"),
    "FOOD": ("Baked a {} for dessert", "Ate two slices of {}"),
}


def write_sample(folder: Path) -> None:
    """`train.jsonl`, `valid.jsonl` and `test.jsonl`, with their pictures in `images/`."""
    random = Random(0)
    (folder / "images").mkdir(parents=True)
    for split, count in (("train", 320), ("valid", 48), ("test", 48)):
        posts = []
        for number in range(count):
            label, name = list(SUBJECTS)[number % len(SUBJECTS)], random.choice(_NAMES)
            sentence = random.choice(_TELLING[label] if random.random() < 0.2 else _OPEN)
            image, start = f"images/{split}-{number}.jpg", sentence.index("{")
            draw(SUBJECTS[label], random).save(folder / image)
            entity = Entity(start, start + len(name), label, name)
            posts.append(Post(sentence.format(name), (image,), f"{split}-{number}", entities=[entity]))
        write(posts, folder / f"{split}.jsonl")
