// A master that runs each of its arguments as a shell command, in a container of its own.
import { Master } from "bobbin-cluster";

const master = await Master.fromEnvironment();
for (const command of process.argv.slice(2)) {
  master.add({ launch: { command: ["sh", "-c", command] }, resources: { memoryMiB: 256, vcores: 1 } });
}

let failed = 0;
for await (const end of master.completions()) {
  console.log(`task ${end.task}: ${end.reason}`);
  if (end.reason !== "SUCCEEDED") failed++;
}
await master.finish(failed ? "FAILED" : "SUCCEEDED");
