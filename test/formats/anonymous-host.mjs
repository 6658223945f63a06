// Instances tell the mesh their host's name, which has no place in a fixture.
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";

os.hostname = () => "somewhere";
syncBuiltinESMExports();
