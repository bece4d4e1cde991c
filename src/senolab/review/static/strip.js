// The case's slides, each with its role and its amount of tumour.

import { byId, element } from "./dom.js";
import { picture } from "./pictures.js";
import { openStain } from "./stain.js";
import { act, slidePath, unsaved, visit } from "./visit.js";

export const ROLES = { bed: "Tumour bed", node: "Lymph node", baseline: "Before therapy", other: "Not counted", unassigned: "No role yet" };
let builtFor = "";

export function showStrip(goToSlide) {
  const { slides, stains, sign_off: signOff } = visit.shown;
  const key = JSON.stringify([visit.id, slides.map(({ slide_number, scan }) => [slide_number, scan]), stains]);
  if (key !== builtFor) {
    builtFor = key;
    const unscored = stains.map(({ name }, number) =>
      element("li", {}, element("button", { onclick: () => openStain(number, goToSlide) }, element("b", {}, name), "Not scored. Open it beside this slide")),
    );
    byId("strip").replaceChildren(...slides.map((slide) => item(slide, goToSlide)), ...unscored);
  }
  slides.forEach((slide, index) => {
    const shown = byId("strip").children[index];
    const asked = unsaved().findLast(({ body, error }) => !error && body?.role && body.slide === slide.slide_number);
    shown.setAttribute("aria-current", slide.slide_number === visit.slide_number);
    shown.querySelector(".amount").textContent = `${slide.amount}${slide.is_bed_accepted ? " ✓" : ""}`;
    const menu = shown.querySelector("select");
    menu.value = asked?.body.role ?? slide.role;
    menu.classList.toggle("wrong", menu.value === "unassigned");
    menu.disabled = Boolean(signOff);
  });
}

function item({ slide_number, name }, goToSlide) {
  const options = Object.entries(ROLES).map(([value, text]) => element("option", { value, disabled: value === "unassigned" }, text));
  const menu = element("select", { ariaLabel: `Role of ${name}` }, ...options);
  menu.onchange = () => {
    const role = menu.value;
    menu.blur();
    act(`${name}: ${ROLES[role].toLowerCase()}`, { kind: "role", role, slide: slide_number });
  };
  const button = element(
    "button",
    { onclick: () => goToSlide(slide_number), title: name },
    picture(`${slidePath(slide_number)}/thumbnail.jpg`),
    element("b", {}, name),
    element("span", { className: "amount" }),
  );
  return element("li", {}, button, menu);
}
