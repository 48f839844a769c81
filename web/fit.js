import { answered } from "./task.js";
export const fitView = () => answered("fit", {}, () => "");
