"""The editor's page in Chromium. Without a GPU it draws slowly, so these wait on state and never on time."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

import regalia
from regalia.editor import has_three

import avatars
import judges
import rigs
from editors import Editor, example
from reference import Gltf


class Page(contextlib.ExitStack):
    """A page on an editor. It fails on any script error, and on any request to another address."""

    def __init__(self, browser, source, **options):
        super().__init__()
        judges.need(has_three(), "three.js, which installing Regalia takes from npm")
        self.editor, self._faults = self.enter_context(Editor(source, **options)), []
        # The layout is that of a real window, with a quarter of its pixels to shade.
        window = browser.new_context(viewport={"width": 1100, "height": 640}, device_scale_factor=0.5)
        self.page = page = self.enter_context(window).new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: self._faults.append(error.stack))
        page.on("request", lambda asked: self.editor.address[:22] in asked.url or self._faults.append(asked.url))
        self.load()

    def __exit__(self, *reason):
        super().__exit__(*reason)
        assert self._faults == []

    def load(self):
        self.page.goto(self.editor.address)
        self.page.evaluate(
            """async () => {
                window.store = (await import("./store.js")).store;
                window.shown = await import("./viewport/viewport.js");
                window.pointer = await import("./viewport/pointer.js");
                window.THREE = await import("three");
            }"""
        )
        self.settle()
        # Drawing the shadow again for each frame would take most of a test's time.
        self.page.evaluate("shown.view.studio.renderer.shadowMap.autoUpdate = false")

    def until(self, condition):
        for _ in range(2400):
            if self.page.evaluate(f"Boolean({condition})"):
                return
            self.page.wait_for_timeout(50)
        pytest.fail(f"{condition} never held: {self._faults}, {self.page.evaluate('store.toast')}")

    def settle(self):
        """Wait until the viewport shows the document."""
        self.until(
            f"store.state.version >= {self.editor.session.version} && store.frame?.scene === store.state.scene.number"
        )
        self.until("shown.view?.figure?.look === store.state.scene.look && shown.view.figure.root.parent")
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    @contextlib.contextmanager
    def edit(self):
        version = self.editor.session.version
        yield
        self.until(f"store.state.version > {version}")
        self.settle()

    def click(self, role, name):
        inside = self.page.locator("dialog") if self.page.locator("dialog").count() else self.page
        inside.get_by_role(role, name=name, exact=role != "option" or inside is self.page).first.click()

    def choose(self, title, name):
        self.page.get_by_role("dialog", name=title).get_by_role("option").filter(
            has=self.page.get_by_text(name, exact=True)
        ).click()

    def type(self, label, text):
        with self.edit():
            self.page.get_by_role("textbox", name=label, exact=True).fill(text)
            self.page.keyboard.press("Enter")

    def pixel(self, point):
        """Where a point of the world, as a script gives it, is on the page."""
        box = self.page.locator("canvas").bounding_box()
        return np.add(self.page.evaluate(f"pointer.onCanvas(shown.view, {point}).toArray()"), [box["x"], box["y"]])

    def node(self, name):
        index = [node["name"] for node in self.editor.state["scene"]["nodes"]].index(name)
        return f"shown.view.figure.nodes[{index}].getWorldPosition(new THREE.Vector3())"

    def place(self, name):
        return np.array(self.page.evaluate(f"{self.node(name)}.toArray()"))

    def drag(self, start, by):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*np.add(start, by), steps=3)
        self.page.mouse.up()


@pytest.mark.filterwarnings("ignore::regalia.errors.RegaliaWarning")
def test_the_knight_gets_a_sword_and_a_stiffer_cape_and_is_saved_and_baked(browser):
    shutil.copytree(judges.corpus("gltf/kaykit/props"), "props")
    judges.copy_with_clips("gltf/kaykit/Knight.glb", "Knight.glb", "Idle", "Running_A", "Block")
    regalia.write(regalia.init("Knight.glb").definition, "knight.toml")
    sword = next(Path("props").glob("sword*.gl*")).name
    with Page(browser, "knight.toml") as ui:
        page, editor = ui.page, ui.editor
        ui.click("option", "Bind pose")
        assert page.evaluate("shown.view.figure.meshes.flat().every((mesh) => mesh.material.map?.image)")
        with ui.edit():
            ui.click("button", "Add")
            ui.choose("Add an attachment", "joint")
            page.get_by_role("dialog", name="Choose a joint").get_by_label("Search").fill("slot.l")
            page.keyboard.press("Enter")
        with ui.edit():
            ui.click("button", "Choose model")
            ui.choose("Choose a file", "props")
            ui.choose("Choose a file", sword)
        ui.type("name", "sword")
        before = ui.pixel(ui.node("sword"))
        with ui.edit():
            ui.drag(before, (40, -30))
        ui.until(f"store.state.version >= {editor.state['version']}")
        ui.settle()
        np.testing.assert_allclose(ui.pixel(ui.node("sword")) - before, (40, -30), atol=2)
        assert 0.1 < np.linalg.norm(editor.attachment("sword")["position"]) < 0.6

        ui.click("option", "Running_A")
        page.get_by_label("Time", exact=True).fill("0.4")
        ui.click("option", "cape")
        ui.until("!store.playing && Math.abs(store.frame.time - 0.4) < 0.001")
        ui.settle()
        hem = [node["name"] for node in editor.state["scene"]["nodes"] if node["name"].startswith("cape_x")][-1]
        loose = ui.place(hem)
        ui.type("pendulum stiffness tip", "300")
        assert np.linalg.norm(ui.place(hem) - loose) > 0.02
        with ui.edit():
            page.keyboard.press("Control+z")
        np.testing.assert_allclose(ui.place(hem), loose, atol=1e-6)
        ui.type("pendulum damping", "9")
        ui.load()
        assert page.get_by_role("textbox", name="pendulum damping").input_value() == "9"
        with ui.edit():
            ui.click("button", "Save")
        document = editor.state["document"]
    assert "# Cape: " in Path("knight.toml").read_text()
    with Page(browser, "knight.toml") as ui, ui.page.expect_download() as download:
        assert ui.page.evaluate("store.state.document") == document
        ui.click("button", "Bake")
        ui.click("button", "Download")
        download.value.save_as("downloaded.glb")
    assert judges.validator_errors("downloaded.glb") == []
    rigs.baked(regalia.load("knight.toml"))
    assert Path("downloaded.glb").read_bytes() == Path("baked.glb").read_bytes()
    assert "sword" in Gltf("downloaded.glb").names


def test_the_example_is_picked_at_dragged_about_and_shown_as_text(browser):
    markup = '<img src=x onerror="window.ran=1">'
    with Page(browser, example()) as ui:
        page, editor = ui.page, ui.editor
        for key in "b123456":
            page.keyboard.press(key)
        ui.until("store.frame.arrays.links && store.frame.time === 0")
        ui.settle()
        drawn = page.evaluate(
            """shown.view.figure.meshes.flat().flatMap((mesh) => Array.from(
                { length: mesh.geometry.attributes.position.count },
                (_, n) => mesh.localToWorld(mesh.getVertexPosition(n, new THREE.Vector3())).toArray(),
            ))"""
        )
        np.testing.assert_allclose(
            drawn, rigs.started(regalia.load("assets/knight.toml"), settle=0).vertices(), atol=1e-5
        )

        with ui.edit():
            page.keyboard.press("a")
            ui.choose("Add an attachment", "face")
            ui.until("store.picking")
            spot = ui.pixel("new THREE.Vector3(0, 1.25, 0.1)")
            page.mouse.click(*spot)
        assert np.linalg.norm(ui.pixel(ui.node("badge")) - spot) < 1.5
        with ui.edit():
            ui.click("button", "Add")
            ui.choose("Add an attachment", "lozenge")
            ui.click("button", "Pick in the viewport")
            ui.until("store.picking")
            page.mouse.click(*ui.pixel(ui.node("hand_l")))
        with ui.edit():
            page.keyboard.press("m")
        assert [editor.attachment(name)["joint"] for name in ("lozenge", "lozenge_mirror")] == ["hand_l", "hand_r"]

        ui.type("name", markup)
        ui.type("joint", markup)
        assert markup in page.locator("#panel [role=alert]").inner_text()
        assert (
            page.get_by_role("option", name=markup).count(),
            page.locator("img").count(),
            page.evaluate("window.ran"),
        ) == (1, 1, None)
        with ui.edit():
            ui.click("button", "Delete")
        with ui.edit():
            page.get_by_role("option", name="plume").drag_to(page.get_by_role("option", name="straps"))
        assert editor.index("plume") == editor.index("straps") + 1

        ui.click("option", "torso")
        ui.type("radius", "0.12")
        assert "inside 'torso'" in page.locator("#problems").inner_text()
        assert page.evaluate(
            "shown.view.guides.root.children.some((each) => each.instanceColor?.array.some((red, n) => n % 3 === "
            "0 && red === 1))"
        )

        page.keyboard.press("Escape")
        page.keyboard.press("g")
        page.mouse.move(*spot)
        page.mouse.down()
        page.mouse.move(spot[0] + 150, spot[1], steps=2)
        ui.until("store.playing && Math.hypot(store.frame.origin[0], store.frame.origin[2]) > 0.3")
        page.mouse.up()


def test_every_value_of_the_schema_has_a_control_with_help(browser):
    rigs.character(rigs.links("c", 2), material={}, loop={}, sheets=[rigs.sheet([0, 0.1, 0.2])])
    with Page(browser, "rig.toml") as ui:
        ui.page.keyboard.press("b")
        missing = ui.page.evaluate(
            """async () => {
                const { update } = await import("./store.js");
                const lacking = (schema) => {
                    const labels = document.querySelectorAll("#panel .row > span, #panel h3");
                    const names = [...labels].map((label) => label.firstChild.textContent.replaceAll(" ", "_"));
                    const isShown = (key) => names.includes(key) && schema.properties[key].description;
                    return Object.keys(schema.properties).filter((key) => !isShown(key));
                };
                const found = { top: lacking(store.schema) };
                for (const schema of store.schema.properties.attachment.items.oneOf) {
                    const type = schema.properties.type.const;
                    const kinds = ["pendulum", "spring", "projection"].filter((key) => key in schema.properties);
                    for (const kind of ["", ...kinds]) {
                        const table = kind && { [kind]: { axis: [0, 1, 0], length: 1 } };
                        const attachment = [{ name: "a", type, ...table }];
                        update({ selected: 0, state: { ...store.state, document: { base: "x", attachment } } });
                        found[`${type} ${kind}`] = lacking(kind ? schema.properties[kind] : schema);
                    }
                }
                return found;
            }"""
        )
    assert len(missing) == 18
    assert {key for keys in missing.values() for key in keys} == {
        "version",
        "attachment",
        "roles",  # They have a tab of their own.
        "pendulum",
        "spring",
        "projection",
    }


def test_sizing_renaming_following_the_disk_and_saving_a_copy(browser):
    path = example()
    with Page(browser, path) as ui:
        page, editor = ui.page, ui.editor
        page.keyboard.press("b")
        ui.click("option", "sword")
        with ui.edit():
            path.write_text(
                path.read_text().replace("# Parts.", '[[attachment]]\nname = "a"\ntype = "joint"\njoint = "hips"')
            )
        original = path.read_text()
        assert page.evaluate("store.selected") == editor.index("sword") == 2

        page.keyboard.press("r")
        ui.settle()
        with ui.edit():
            ui.drag(ui.pixel(ui.node("sword")), (14, -14))
        assert 1.05 < editor.attachment("sword")["scale"] < 1.6
        with ui.edit():
            page.keyboard.press("F2")
            page.keyboard.type("blade\n")
        assert editor.index("blade") == 2

        with ui.edit():
            ui.click("button", "Save a copy")
            page.get_by_role("dialog").get_by_role("textbox").press("Enter")
    assert ("blade" in Path("assets/knight-copy.toml").read_text(), path.read_text()) == (True, original)


def test_controls_act_on_what_was_typed_and_commands_on_their_own_attachment(browser):
    path = example()
    with Page(browser, path) as ui:
        page, editor = ui.page, ui.editor

        def box(name):
            return page.get_by_role("textbox", name=name, exact=True)

        ui.click("option", "Bind pose")
        ui.click("option", "straps")
        with ui.edit():
            ui.click("button", "Ramp pendulum stiffness from root to tip")
        box("pendulum angle").fill("33")
        ui.click("button", "Ramp pendulum angle from root to tip")
        ui.until("store.state.document.attachment[10].pendulum.angle.tip")
        box("pendulum collide 1").fill("torso")
        ui.click("button", "Add to pendulum collide")
        ui.choose("Choose a lozenge", "shin_l")
        ui.until("store.state.document.attachment[10].pendulum.collide.length === 2")
        pendulum = editor.attachment("straps")["pendulum"]
        assert (pendulum["stiffness"], pendulum["angle"]) == ({"root": 10, "tip": 10}, {"root": 33, "tip": 33})
        assert pendulum["collide"] == ["torso", "shin_l"]
        assert page.locator(".end > small").all_inner_texts() == ["root", "tip"] * 2

        # A slider, a list and a checkbox that were pointed at leave the keys to the page.
        ui.click("option", "sword")
        page.locator("summary", has_text="More").first.click()
        for control, key, done in (
            (page.get_by_role("checkbox", name="rays"), "Space", "store.playing"),
            (page.get_by_role("slider", name="scale slider"), "ArrowRight", "!store.playing"),
            (page.get_by_role("combobox", name="position_space"), "ArrowDown", "store.selected === 2"),
        ):
            control.focus() if key == "ArrowDown" else control.click()
            ui.until("store.state.document.attachment[1].rays")
            ui.settle()
            document = editor.state["document"]
            page.keyboard.press(key)
            ui.until(done)
            assert editor.state["document"] == document

        names = [each["name"] for each in document["attachment"]]
        held = "new KeyboardEvent('keydown', { key: 'ArrowDown', altKey: true, bubbles: true })"
        page.evaluate(f"[1, 2, 3].map(() => document.body.dispatchEvent({held}))")
        ui.until("store.selected === 5")
        ui.click("option", "cape_rows")
        page.get_by_role("button", name="Delete").dblclick(delay=150)
        ui.until("store.state.ids.length === 12")
        ui.settle()
        assert [each["name"] for each in editor.state["document"]["attachment"]] == [
            *names[:2],
            *names[3:6],
            "torso",
            *names[6:-1],
        ]

        ui.click("option", "torso")
        ui.until("shown.view.gizmo.controls.object")
        centre, before = ui.pixel("shown.view.gizmo.controls.object.position"), editor.state["document"]["attachment"]
        page.mouse.move(*centre)
        page.mouse.down()
        page.keyboard.press("ArrowDown")
        with ui.edit():
            page.mouse.move(*centre + 20, steps=2)
            page.mouse.up()
        changed = [
            new["name"] for old, new in zip(before, editor.state["document"]["attachment"], strict=True) if old != new
        ]
        assert changed == ["torso"]


def test_the_page_asks_before_anything_is_lost(browser):
    example()
    path = Path("assets/a.cdf")
    lozenge = '<Attachment Type="CA_PROX" AName="belly" BoneName="hips" ProxyParams="0,0,0,0.2"/>'
    inside = f'<Model File="body.toml"/><AttachmentList>{lozenge}</AttachmentList>'
    path.write_text(f"<CharacterDefinition>{inside}</CharacterDefinition>")
    with Page(browser, path) as ui:
        page, editor = ui.page, ui.editor
        ui.click("option", "Bind pose")
        ui.type("wind x", "2")
        ui.click("option", "belly")
        ui.type("radius", "-1")
        assert page.get_by_role("alert").locator("code").first.inner_text() == "radius"
        ui.type("radius", "0.3")
        path.write_text(path.read_text().replace("0.2", "0.4"))
        page.keyboard.press("Control+s")
        page.get_by_role("radio", name="On disk").check()
        ui.click("button", "Merge")
        assert "wind" in page.get_by_role("dialog", name="a.cdf cannot hold all of this").inner_text()
        ui.click("button", "Save as a.toml")
        ui.until("store.state.file === 'a.toml' && !store.state.isUnsaved")
        saved = regalia.read_definition("assets/a.toml")
        assert (saved.wind, saved.attachments[0].radius) == ((2, 0, 0), 0.4)

        editor.close()
        page.keyboard.press("Control+z")
        page.locator("#toast", has_text="The editor has stopped").wait_for()


@pytest.mark.filterwarnings("ignore::regalia.errors.RegaliaWarning")
def test_a_dress_is_painted_checked_and_baked_without_leaving_the_page(browser):
    Path("figure").mkdir()
    shutil.copy(judges.corpus("gltf/quaternius/modular_women/Formal.glb"), "figure")
    judges.copy_with_clips(
        "gltf/mesh2motion/human-base-animations.glb", "clips/moves.glb", "Walk_Loop", "Sitting_Enter"
    )
    with Page(browser, "figure/Formal.glb") as ui:
        page, editor = ui.page, ui.editor
        ui.click("tab", "Paint")
        ui.until("shown.view.painter.shown")
        hip, hem = (ui.pixel(f"new THREE.Vector3(0.1, {height}, 0.15)") for height in (0.95, 0.72))
        with ui.edit():
            ui.drag(hip, hem - hip)
        assert len(editor.attachment("skirt")["paint"][0]["path"]) > 1
        ui.click("button", "Material")
        with ui.edit():
            page.mouse.click(*hem)
        assert editor.attachment("skirt")["mesh"] == ["Formal_Legs", "Formal_Body"]

        ui.click("button", "Add a file of clips")
        ui.click("button", "Add another folder")
        page.get_by_role("textbox", name="Add a folder").fill("../clips")
        page.keyboard.press("Enter")
        ui.choose("Choose a file", "clips")
        with ui.edit():
            ui.choose("Choose a file", "moves.glb")
        ui.click("button", "Check")
        ui.until("store.checked")
        worst = page.evaluate("store.checked.findings[0]")
        assert worst["clip"] == "Sitting_Enter"  # Her hands press the dress onto her lap.
        assert page.locator("#clips li:has(.count)").all_inner_texts()[0].startswith("Sitting_Enter")
        page.locator("#check .finding").first.click()
        ui.until(f"store.frame.arrays.clipped?.length && Math.abs(store.frame.time - {worst['time']}) < 0.001")
        assert page.locator("#marks button").count() == page.locator("#check .finding").count()

        page.get_by_label("Play it into another clip").select_option("Walk_Loop")
        page.get_by_label("Time", exact=True).fill("2")
        ui.until("store.frame.arrays.clipped && Math.abs(store.frame.time - 2) < 0.02")
        ui.click("button", "Live")
        ui.until("store.frame.arrays.capsules")
        with page.expect_download() as download:
            ui.click("button", "Bake")
            ui.click("button", "Download")
        download.value.save_as("downloaded.glb")
        editor.save("Formal.toml")
    assert (download.value.suggested_filename, judges.validator_errors("downloaded.glb")) == ("Formal_baked.glb", [])
    character = regalia.load("figure/Formal.toml")
    rigs.baked(character)
    assert Path("downloaded.glb").read_bytes() == Path("baked.glb").read_bytes()
    assert regalia.check(character, clips="Walk_Loop").passed


@pytest.mark.filterwarnings("ignore::regalia.errors.RegaliaWarning")
def test_a_vrms_hair_is_stiffened_and_a_role_is_given_on_the_skeleton(browser):
    with Page(browser, avatars.new()) as ui:
        page, editor = ui.page, ui.editor
        ui.click("option", "braid_2")
        ui.type("pendulum stiffness", "500")
        chains = editor.state["document"]["attachment"]
        assert [(each["replace"], each["pendulum"]["stiffness"]) for each in chains] == [(True, 500)] * 3
        assert page.get_by_role("textbox", name="name", exact=True).input_value() == "braid_2"
        page.get_by_label("Change its family too").uncheck()
        ui.type("pendulum stiffness", "100")
        assert [each["pendulum"]["stiffness"] for each in editor.state["document"]["attachment"]] == [500, 100, 500]
        ui.click("option", "spine2_collider1")
        ui.type("radius", "0.1")
        assert [each["radius"] for each in editor.state["scene"]["lozenges"]] == [0.1]

        ui.click("tab", "Roles")
        ui.until("document.querySelector('#labels').textContent.includes('L lower leg')")
        with ui.edit():
            page.mouse.click(*ui.pixel(ui.node("leftFoot")))
            ui.choose("The role of leftFoot", "left toes")
        assert editor.state["document"]["roles"] == {"leftToes": "leftFoot"}
        with ui.edit():
            ui.click("button", "Find the left toes again")
        assert "roles" not in editor.state["document"]
