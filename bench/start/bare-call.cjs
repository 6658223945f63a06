// The least that a gRPC call can cost: no .proto file is read, and CommonJS spares it Node's ES module loader.
const { Client, credentials } = require("@grpc/grpc-js");

const asItIs = (bytes) => bytes;
const client = new Client(process.env.REACH_URL, credentials.createInsecure());
client.makeUnaryRequest("/grpc.health.v1.Health/Check", asItIs, asItIs, Buffer.alloc(0), (error, response) => {
  if (error) throw error;
  console.log(response.toString("hex"));
  process.exit();
});
