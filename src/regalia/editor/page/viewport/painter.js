// The paint on the character, and the strokes that add to it.
//
// The server sends the surface as it is before any cloth is cut from it, and says what each triangle is. During a
// stroke the page guesses at that, and the server's answer then takes its place.

import * as THREE from "three";
import { slowly } from "../actions.js";
import { request, unpacked } from "../api.js";
import { COLOURS, longestReach, paintedId, radius } from "../panel/paint.js";
import { store, watch } from "../store.js";
import { rayAt } from "./pointer.js";

/** The server's numbers for what a triangle is. @type {Record<string, number>} */
const STATES = { body: 0, other: 1, cloth: 2, pinned: 3 };
/** A stroke gets a point whenever the brush has gone this fraction of its radius, up to the most that it may have. */
const [SPACING, MOST_POINTS] = [0.5, 1000];

const VERTEX_SHADER = `
attribute vec2 paint;
varying vec2 own;
varying float height;
void main() {
  own = paint;
  height = position.y;
  gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
}`;
const FRAGMENT_SHADER = `
uniform vec3 cloth, pinned, shortReach, longReach, other;
uniform float top;
varying vec2 own;
varying float height;
void main() {
  if (own.x < 0.5) gl_FragColor = vec4(0.02, 0.02, 0.03, 0.3);
  else if (own.x < 1.5) gl_FragColor = vec4(other, 0.6);
  else if (own.x > 2.5 || height > top) gl_FragColor = vec4(pinned, 0.75);
  else gl_FragColor = vec4(own.y < 0.0 ? cloth : mix(shortReach, longReach, min(own.y, 1.0)), 0.75);
  #include <colorspace_fragment>
}`;

function paintMaterial() {
  const { short, long, ...others } = COLOURS;
  const colours = Object.entries({ ...others, shortReach: short, longReach: long });
  const uniforms = Object.fromEntries(colours.map(([name, colour]) => [name, { value: new THREE.Color(colour) }]));
  return new THREE.ShaderMaterial({
    uniforms: { ...uniforms, top: { value: 0 } },
    vertexShader: VERTEX_SHADER,
    fragmentShader: FRAGMENT_SHADER,
    ...{ transparent: true, side: THREE.DoubleSide, forceSinglePass: true },
    ...{ polygonOffset: true, polygonOffsetFactor: -1, polygonOffsetUnits: -4 },
  });
}

export class Painter {
  surface = new THREE.Mesh(new THREE.BufferGeometry(), paintMaterial());
  /** The version of the document, and the cloth, that the surface shows. */
  shown = "";
  #ring = new THREE.Mesh(
    new THREE.RingGeometry(0.96, 1, 48),
    new THREE.MeshBasicMaterial({ transparent: true, depthTest: false, toneMapped: false }),
  );
  #studio;
  /** @type {Painted | null} */
  #painted = null;
  /** The stroke under way, and the triangle that it began on. @type {{path: THREE.Vector3[], first: number} | null} */
  #stroke = null;

  /** @param {import("./studio.js").Studio} studio */
  constructor(studio) {
    this.#studio = studio;
    studio.scene.add(this.surface, Object.assign(this.#ring, { renderOrder: 5 }));
    const canvas = studio.renderer.domElement;
    // In the capturing phase, so that the orbit is switched off before it sees the press.
    canvas.addEventListener("pointerdown", (event) => this.#press(event), { capture: true });
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", () => this.#release(true));
    canvas.addEventListener("pointercancel", () => this.#release(false));
    watch(["state", "selected", "tab"], () => this.#load());
  }

  #wanted() {
    return store.tab === "paint" ? `${store.state.version} ${paintedId() ?? 0}` : "";
  }

  async #load() {
    const wanted = this.#wanted();
    if (!wanted) this.surface.visible = this.#ring.visible = false;
    // A document that cannot be read has its message already, and keeps the last paint.
    const answer = wanted && (await request(`paint?id=${paintedId() ?? 0}`).catch(() => null));
    /** @type {Painted | null} */
    const painted = answer ? unpacked(await answer.arrayBuffer()) : null;
    if (wanted !== this.#wanted()) return;
    if (painted) this.#draw(painted);
    this.shown = wanted;
    this.#studio.redraw();
  }

  /** @param {Painted} painted */
  #draw(painted) {
    const { corners, states, reach } = painted.arrays;
    this.#painted = painted;
    this.surface.geometry.dispose();
    this.surface.geometry = new THREE.BufferGeometry()
      .setAttribute("position", new THREE.BufferAttribute(corners, 3))
      .setAttribute("paint", new THREE.BufferAttribute(new Float32Array(6 * states.length), 2));
    const longest = longestReach();
    for (const [triangle, state] of states.entries()) this.#colour(triangle, state, reach[triangle] / longest);
    this.surface.material.uniforms.top.value = painted.top ?? 1e30;
    this.surface.visible = true;
  }

  /** @param {number} triangle @param {number} state @param {number} reach As a fraction of the longest, or NaN. */
  #colour(triangle, state, reach) {
    const { paint } = this.surface.geometry.attributes;
    for (const corner of [0, 1, 2]) paint.setXY(3 * triangle + corner, state, Number.isNaN(reach) ? -1 : reach);
    paint.needsUpdate = true;
  }

  /** @param {PointerEvent} event */
  #hit(event) {
    if (!this.surface.visible || store.picking) return undefined;
    return rayAt({ studio: this.#studio }, event).intersectObject(this.surface, false)[0];
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const hit = event.button === 0 && this.#hit(event);
    if (!hit) return;
    this.#stroke = { path: [], first: hit.faceIndex ?? 0 };
    this.#studio.orbit.enabled = false;
    this.#studio.renderer.domElement.setPointerCapture(event.pointerId);
    this.#move(event);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [hit, wasShown] = [this.#hit(event), this.#ring.visible];
    this.#ring.visible = Boolean(hit) && !store.brush.fill;
    if (hit || wasShown) this.#studio.redraw();
    if (!hit) return;
    this.#ring.position.copy(hit.point);
    this.#ring.quaternion.copy(this.#studio.camera.quaternion);
    this.#ring.scale.setScalar(radius());
    const [path, most] = [this.#stroke?.path, store.brush.fill ? 1 : MOST_POINTS];
    if (!path || path.length >= most || (path.at(-1)?.distanceTo(hit.point) ?? Infinity) < SPACING * radius()) return;
    path.push(hit.point);
    this.#guess(new THREE.Line3(path.at(-2) ?? hit.point, hit.point), hit.faceIndex ?? 0);
  }

  /** Colour what one leg of the stroke will paint. @param {THREE.Line3} leg @param {number} under */
  #guess(leg, under) {
    if (!this.#painted || !this.#stroke) return;
    const [{ arrays }, { layer, fill, within, reach }] = [this.#painted, store.brush];
    const [groups, reaches, longest] = [arrays[fill || within], radius(), longestReach()];
    const [triangle, middle, nearest] = [new THREE.Triangle(), new THREE.Vector3(), new THREE.Vector3()];
    for (const [index, state] of arrays.states.entries()) {
      if (groups && groups[index] !== groups[this.#stroke.first]) continue;
      if (layer !== "cloth" && state < STATES.cloth) continue;
      triangle.setFromAttributeAndIndices(
        this.surface.geometry.attributes.position,
        3 * index,
        3 * index + 1,
        3 * index + 2,
      );
      triangle.getMidpoint(middle);
      const point = leg.distance() ? leg.closestPointToPoint(middle, true, nearest) : leg.end;
      if (!fill && index !== under && point.distanceTo(middle) > reaches) continue;
      this.#colour(index, STATES[layer] ?? state, (layer === "reach" ? reach : arrays.reach[index]) / longest);
    }
  }

  /** @param {boolean} isKept */
  async #release(isKept) {
    if (!this.#stroke) return;
    const { layer, fill, within, reach } = store.brush;
    const digits = 4 - Math.min(Math.floor(Math.log10(this.#studio.size)), 0);
    const stroke = {
      as: layer,
      reach: layer === "reach" ? reach : undefined,
      within: fill || (within === "nothing" ? undefined : within),
      radius: fill ? undefined : radius(),
      path: this.#stroke.path.map((point) => point.toArray().map((metres) => Number(metres.toFixed(digits)))),
    };
    [this.#stroke, this.#studio.orbit.enabled] = [null, true];
    if (isKept) await slowly("Painting", { do: "paint", id: paintedId(), stroke });
    await this.#load();
  }
}
