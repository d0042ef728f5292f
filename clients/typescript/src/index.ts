export type * from "./api.gen.js";
export { Client, data, type ClientOptions } from "./client.js";
export { BobbinError, Refusal, Shutdown, Unreachable } from "./errors.js";
export { Master, type MasterOptions } from "./master.js";
export type { Task, TaskEnd } from "./tasks.js";
