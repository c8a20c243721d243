from dataclasses import replace

import pytest

import mner

HOSTILE = "Ada is back </script><script>document.title='run'</script><img src=x> 😀"


@pytest.fixture(scope="module")
def page_file(trained, data, tmp_path_factory):
    folder, posts = tmp_path_factory.mktemp("report"), list(mner.read(data, split="test"))
    posts.append(replace(posts[0], id="<b>odd</b>", text=HOSTILE, entities=[mner.Entity(0, 3, "RED", "Ada")]))
    systems = {name: list(mner.load(trained(name)).tag_many(posts, explain=True)) for name in ("text", "base", "cua")}
    systems["<i>empty</i>"] = [replace(post, entities=[]) for post in posts]
    mner.report(posts, systems, folder / "report.html", train=posts[:3], runs=[trained("base"), trained("cua")])
    return folder / "report.html"


def test_the_report_in_a_browser(page_file, browser):
    with browser(page_file.as_uri()) as page:
        assert page.locator("#scores td:first-child").all_inner_texts() == ["text", "base", "cua", "<i>empty</i>"]
        assert [page.locator(f"{part} svg").count() for part in ("#training", "#calibration", ".gates")] == [2, 3, 2]
        page.select_option("#show", "missed")
        page.select_option("#system", "3")
        assert page.inner_text("#count") == "37 of 37 posts"
        page.click("#more")
        assert page.locator("article").count() == 37
        assert page.locator("article img").evaluate_all("all => all.every((image) => image.src.startsWith('data:'))")
        page.select_option("#system", "1")
        page.select_option("#show", "fixed")
        assert page.inner_text("#count") in ("18 of 37 posts", "19 of 37 posts")
        page.select_option("#show", "all")
        page.fill("#search", "SCRIPT")
        assert page.locator("article dd").last.text_content().startswith(HOSTILE)
        assert page.title() != "run" and not page.errors
        assert [url for url in page.requests if not url.startswith("data:")] == [page_file.as_uri()]


def test_the_report_never_replaces_a_file_of_posts(cli, data):
    ran = cli("report", data, data / "test.jsonl", "--out", data / "test.jsonl")
    assert ran.status == 2 and ".html" in ran.err
