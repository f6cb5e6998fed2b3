// Takes files from the user, by dropping or choosing.
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { failure, text } from "./widgets.js";

/** `onFiles` gets a list of them. With `isForMany`, it may have several, or all that a folder holds. */
export function dropZone(formats, onFiles, { isForMany = false } = {}) {
  const title = h(
    "strong",
    {},
    isForMany ? "Drop files or a folder here, or choose some" : "Drop a file here, or choose one",
  );
  const hint = h("span", { class: "muted small" }, formats);
  const take = (given) => {
    const files = isForMany ? given : given.slice(0, 1);
    if (!files.length) return;
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    zone.classList.add("filled");
    fill(title, text(files[0].name), files.length > 1 && ` and ${counted(files.length - 1, "other file")}`);
    fill(hint, `${counted(bytes, "byte")} · Drop or choose again to start over`);
    onFiles(files);
    input.value = ""; // so that the same file can be chosen again, once it is mended
  };
  const input = h("input", {
    type: "file",
    class: "unseen",
    multiple: isForMany,
    onchange: () => take([...input.files]),
  });
  const listeners = {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: ({ dataTransfer }) => {
      zone.classList.remove("over");
      dropped(dataTransfer).then(take, (error) => fill(hint, failure(error)));
    },
  };
  const zone = h("label", { class: isForMany ? "drop" : "drop filled", ...listeners }, input, title, hint);
  return zone;
}

/** A form's fields and the files, as the body of a request. */
export function withFiles(form, files) {
  const body = new FormData(form);
  for (const file of files) body.append("file", file);
  return body;
}

async function dropped({ items }) {
  const found = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : item.getAsFile();
  });
  return (await Promise.all(found)).flat().filter(Boolean);
}

/** Names each by its path from the folder, which tells apart two of one name. Hidden ones are left out. */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [new File([file], entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  const children = [];
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) children.push(...batch);
  const shown = children
    .filter(({ name }) => !name.startsWith("."))
    .sort((one, other) => one.name.localeCompare(other.name));
  return (await Promise.all(shown.map(filesIn))).flat();
}
