"""The page in Chromium, served and as a report."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from support.command import result, run, text
from support.hub import StandInHub
from support.models import llama_config, llama_gguf_keys, llama_tensors, write_llama, write_llama_gguf
from support.server import Server, eventually
from support.writers import write, write_safetensors

VIEWS = ["Overview", "Tensors", "Metadata", "Weights", "Compare", "Fit", "Raw"]
ODD = "model.layers.2.mlp.up_proj.weight"
CONFIG = llama_config(num_hidden_layers=4)
HOSTILE = "<img src=x onerror=alert(1)></script><!--\"'&#%[*]\u202e"


def settle(page):
    expect(page.locator("#view > *").first).to_be_attached()
    expect(page.locator("[aria-busy=true], .responsive:empty")).to_have_count(0)


def show(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.locator("[aria-current]")).to_have_text(view)
    settle(page)


def inspect(page, source, revision=""):
    page.get_by_label("Source").fill(source)
    page.get_by_label("Revision").fill(revision)
    page.get_by_role("button", name="Inspect").click()


def figure(page, label):
    return page.locator(f"dt:text-is('{label}') + dd")


def fills(picture):
    return picture.locator(".block").evaluate_all("all => all.map(each => getComputedStyle(each).fill)")


@pytest.fixture
def models():
    """A model, and a copy in which one tensor is ten times as large."""
    tensors = llama_tensors(CONFIG)
    write_llama("base", CONFIG, tensors)
    write_llama("edited", CONFIG, tensors | {ODD: tensors[ODD] * 10})
    return tensors


@pytest.fixture
def served(page, models):
    with Server("edited", "base") as server:
        page.goto(f"{server.address}#source=edited")
        settle(page)
        yield server


def test_the_overview_has_the_summary_and_a_treemap_true_to_the_bytes(page, served, models):
    expect(page.get_by_role("heading", level=1)).to_have_text("edited")
    expect(figure(page, "Tensors")).to_have_text(str(len(models)))
    expect(page.get_by_text("No faults found")).to_be_visible()

    areas = page.locator(".block").evaluate_all("all => all.map(b => b.getBBox().width * b.getBBox().height)")
    sizes = [values.nbytes for values in models.values()]
    assert len(areas) == len(sizes)
    assert np.corrcoef(sorted(areas), sorted(sizes))[0, 1] > 0.98

    page.locator(".block").first.click(force=True)
    expect(page.locator(".open-tensor h2")).to_contain_text(".weight")


def test_a_finding_offers_a_fix_that_can_be_tried(page):
    write_llama("broken", llama_config(num_key_value_heads=4), llama_tensors())
    with Server("broken") as server:
        page.goto(server.address)
        expect(page.locator(".finding.error")).to_contain_text("shape-mismatch")
        page.locator(".fix", has_text="num_key_value_heads").get_by_role("button", name="Try it").click()
        expect(page.get_by_text("No faults found")).to_be_visible()
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_text("Has errors")).to_be_visible()


def test_tensors_are_found_sorted_and_opened_and_the_address_remembers(page, served, models):
    show(page, "Tensors")
    rows = page.get_by_role("option")
    page.get_by_role("searchbox").fill("UP_PROJ f32")
    for _ in range(2):
        page.get_by_role("button", name="Name").click()
    expect(rows.locator(".name")).to_have_text([ODD.replace("2", layer) for layer in "3210"])

    rows.nth(1).click()
    for _ in range(2):
        expect(figure(page, "Max")).to_have_text(f"{(models[ODD] * 10).max():.4g}")
        expect(page.get_by_label("Histogram")).to_be_visible()
        expect(page.get_by_label("Heat map")).to_be_visible()
        expect(rows).to_have_count(4)
        page.reload()
    page.go_back()
    expect(rows).to_have_count(4)
    expect(page.locator(".open-tensor")).to_be_hidden()
    page.go_back()
    expect(page.locator("[aria-current]")).to_have_text("Overview")


def test_the_tree_unfolds_and_opens_a_tensor_by_keyboard(page, served):
    show(page, "Tensors")
    page.get_by_role("searchbox").fill("mlp")
    page.get_by_label("Tree").check()
    names = page.get_by_role("option").locator(".name")
    expect(names).to_have_text(["model.layers", "0.mlp", "1.mlp", "2.mlp", "3.mlp"])
    page.get_by_role("listbox").focus()
    for key in "End", "ArrowUp", "ArrowRight", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(names).to_have_count(8)
    expect(page.locator(".open-tensor h2")).to_contain_text("model.layers.2.mlp.")


def test_only_the_rows_in_sight_exist_and_the_last_can_be_reached(page):
    count = 260_000  # too tall to lay out at full height
    write_safetensors("many.safetensors", {f"t{i}": ("U8", (1,)) for i in range(count)})
    with Server("many.safetensors") as server:
        page.goto(f"{server.address}#source=many.safetensors&view=tensors")
        page.get_by_role("listbox").evaluate("list => list.scrollTo(0, 1e9)")
        expect(page.get_by_text(f"t{count - 1}", exact=True)).to_be_in_viewport(ratio=0.9)
        assert page.get_by_role("option").count() < 50


def test_a_link_to_a_tensor_brings_its_row_into_sight(page, served):
    page.goto("about:blank")
    page.goto(f"{served.address}#source=edited&view=tensors&tensor={ODD}")
    expect(page.get_by_role("option", selected=True)).to_contain_text(ODD)
    expect(page.get_by_role("option", selected=True)).to_be_in_viewport()


def test_metadata_is_typed_exact_searchable_and_paged(page):
    template = "{% for m in messages %}{% if m.role %}{{ m.content }}{% endif %}{% endfor %}"
    keys = {
        "seed": ("u64", 2**64 - 1),
        "tenth": ("f32", 0.1),
        "words": [f"w{i}" for i in range(500)],
        "tokenizer.chat_template": template,
    }
    with Server(write_llama_gguf(keys=llama_gguf_keys() | keys)) as server:
        page.goto(server.address)
        show(page, "Metadata")
        expect(page.get_by_role("row", name="seed")).to_have_text(f"seedu64{2**64 - 1}")
        expect(page.get_by_role("row", name="tenth")).to_have_text("tenthf320.1")
        assert page.locator("pre").inner_text().splitlines()[2] == "    {{ m.content }}"
        page.get_by_label("As stored").check()
        assert page.locator("pre").inner_text() == template

        page.get_by_label("Find by key or value").fill("words")
        page.get_by_text("500 items").click()
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_role("listitem").first).to_have_text('60"w60"')
        page.get_by_label("Find an item").fill("w499")
        expect(page.get_by_role("listitem")).to_have_count(1)


def test_the_odd_layer_stands_out_among_the_weights(page, served):
    show(page, "Weights")
    grid = page.get_by_label("Roles by layer")
    chroma = [np.hypot(*map(float, re.findall(r"-?[\d.]+(?:e-\d+)?", fill)[1:3])) for fill in fills(grid)]
    assert sum(each > max(chroma) / 3 for each in chroma) == 1
    grid.locator(".block").nth(int(np.argmax(chroma))).hover(force=True)
    expect(page.locator("#tooltip")).to_contain_text(ODD)

    grid.focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator(".open-tensor h2")).to_have_text(ODD.replace("2", "1"))


def test_a_lora_shows_its_updates_and_their_size_against_a_base(page, models):
    tensors = {}
    for layer in range(4):
        module = f"base_model.model.model.layers.{layer}.self_attn.q_proj"
        tensors[f"{module}.lora_A.weight"] = np.ones((2, CONFIG["hidden_size"]), np.float32)
        tensors[f"{module}.lora_B.weight"] = np.full((CONFIG["hidden_size"], 2), layer, np.float32)
    write_safetensors("lora/adapter_model.safetensors", tensors)
    write(
        "lora/adapter_config.json",
        {"peft_type": "LORA", "r": 2, "lora_alpha": 2, "target_modules": ["q_proj"]},
    )
    with Server("lora", "base") as server:
        page.goto(f"{server.address}#source=lora&view=weights")
        expect(page.get_by_role("row").nth(1)).to_contain_text("layers.3.")
        expect(page.get_by_text("no update")).to_be_visible()
        page.get_by_label("Base model").fill("base")
        page.keyboard.press("Enter")
        expect(page.get_by_role("columnheader", name="Against the base")).to_be_visible()


def test_compare_shows_the_one_tensor_that_changed(page, served):
    show(page, "Compare")
    page.get_by_label("Compare with").fill("base")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_have_text(result("diff", "edited", "base", status=1)["summary"])
    expect(page.get_by_role("row").nth(1)).to_contain_text(ODD)
    settle(page)
    colors = fills(page.get_by_label("Roles by layer"))
    assert sorted(map(colors.count, set(colors))) == [1, len(colors) - 1]


def test_fit_draws_the_budget_and_gives_the_verdict(page, served):
    show(page, "Fit")
    expect(page.get_by_label("Memory against context")).to_be_visible()
    for memory, verdict in ("64GiB", "Fits"), ("1KiB", "Does not fit"):
        page.get_by_label("Memory budget").fill(memory)
        page.keyboard.press("Enter")
        expect(page.locator(".notice")).to_contain_text(verdict)
        expect(page.locator(".budget")).to_be_attached()


def test_raw_json_is_shown_copied_and_downloaded_as_the_command_prints_it(page, served):
    show(page, "Raw")
    page.get_by_label("meta").check()
    printed = text("meta", "edited", "--json")
    settle(page)
    assert json.loads(page.locator("pre").inner_text()) == json.loads(printed)
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == printed
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert Path(download.value.path()).read_text() == printed


def test_models_named_or_stored_are_one_click_away(page, models):
    write_llama_gguf("home/.lmstudio/models/org/repo/stored.gguf")
    with Server("base", write_llama_gguf("named.gguf")) as server:
        for name, format_ in ("stored", "gguf"), ("base", "safetensors"), ("named.gguf", "gguf"):
            page.goto(server.address)
            page.get_by_role("link", name=name).click()
            expect(page.locator(".title")).to_contain_text(format_)


def test_a_repositorys_files_can_be_picked_at_a_revision(page):
    for name in "Q4_0", "Q8_0":
        write_llama_gguf(f"files/m-{name}.gguf", llama_gguf_keys() | {"general.name": f"model {name}"})
    with StandInHub() as hub, Server(env=hub.env) as server:
        hub.add("org/repo", write_llama())
        hub.add("org/repo", "files", revision="quantized")
        page.goto(server.address)
        inspect(page, "org/repo", "quantized")
        page.get_by_role("link", name="Q8_0").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("model Q8_0")
        page.get_by_label("File").select_option(index=0)
        expect(page.get_by_role("heading", level=1)).to_have_text("model Q4_0")

        inspect(page, "hf://org/repo@quantized/m-Q8_0.gguf")
        expect(page.get_by_role("heading", level=1)).to_have_text("model Q8_0")
        expect(page.get_by_label("File").get_by_role("option")).to_have_count(2)
        show(page, "Weights")
        expect(figure(page, "NaN")).to_have_text("0")


def test_an_error_is_the_commands_own_and_can_be_tried_again(page):
    write("m.gguf", "")
    with Server("m.gguf") as server:
        page.goto(server.address)
        expect(page.get_by_role("alert")).to_contain_text(
            result("info", "m.gguf", status=2)["error"]["message"]
        )
        expect(page.get_by_text("Has errors")).to_be_visible()
        write_llama_gguf("m.gguf")
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("tiny llama")
        inspect(page, str(write_llama("unnamed").absolute()))
        expect(page.get_by_role("alert")).to_contain_text("may be read here")


def test_long_work_shows_progress_and_stops_on_cancel_or_on_leaving(page):
    write_safetensors("huge.safetensors", {"w": ("BF16", (1 << 20, 1 << 18))})
    with Server("huge.safetensors", "--threads", 1) as server:
        page.goto(server.address)
        tabs = page.get_by_role("navigation")
        for way_out in page.get_by_role("button", name="Cancel"), tabs.get_by_text("Raw"):
            show(page, "Overview")
            with page.expect_request(re.compile("api/stats")) as request:
                tabs.get_by_text("Weights").click()
            job = request.value.url.split("job=")[1]
            expect(page.locator(".progress")).to_contain_text("of 512 GiB")
            way_out.click()
            eventually(lambda job=job: server.ask("progress", job=job) is None)
            expect(page.locator(".progress")).to_have_count(0)


@pytest.mark.parametrize("as_report", [False, True])
def test_hostile_names_stay_text_in_every_view(page, as_report):
    name = f"model.layers.0.{HOSTILE}.weight"
    config = llama_config(
        **{HOSTILE: HOSTILE, "__proto__": HOSTILE, "chat_template": HOSTILE}, architectures=[HOSTILE]
    )
    tensors = {
        name: np.array([[1, np.nan], [3, np.inf]], np.float32),
        "constructor": np.ones(1),
    } | llama_tensors()
    folder = write_llama("<b>model", config, tensors)
    run("report", folder, write_llama())
    with Server(folder, "llama") as server:
        page.goto(
            Path("report.html").absolute().as_uri()
            if as_report
            else f"{server.address}#source={folder}&other=llama"
        )
        for view in VIEWS:
            show(page, view)
            assert page.locator("main :is(img, script), h1 b").count() == 0
            shown = page.locator("main").text_content()
            assert "\u202e" not in shown and (view == "Fit" or "<img src=x onerror" in shown)
        show(page, "Tensors")
        page.get_by_role("searchbox").fill("<img")
        page.get_by_role("option").click()
        expect(figure(page, "Max")).to_have_text("3")
        expect(page.get_by_label("Heat map")).to_be_visible()


def test_a_report_works_alone_and_offers_only_what_it_holds(page, models):
    run("report", "edited", "--headers")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Overview", "Tensors", "Metadata", "Fit", "Raw"]
    )
    expect(page.get_by_label("Bytes by layer and role")).to_be_visible()
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_no_view_overflows_a_narrow_screen(page, served):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{served.address}#source=edited&other=base")
    for view in VIEWS:
        show(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_the_theme_follows_the_system_until_it_is_switched(page, served):
    def is_dark():
        return (
            int(
                re.findall(
                    r"\d+", page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
                )[0]
            )
            < 128
        )

    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        assert is_dark() == (scheme == "dark")
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    settle(page)
    assert not is_dark()
