/** Says that this process can be called, and drains it when it is told to stop or whoever started it is gone. */
export function stayOnDuty(mesh) {
  const leave = () => mesh.close().finally(() => process.exit());
  for (const event of ["SIGINT", "SIGTERM", "disconnect"]) process.on(event, leave);
  if (process.connected === false) leave();
  else if (process.send) process.send("ready");
  else console.log("ready");
}
