// Each peer's one side effect: a POST to the target over a kept connection.
import { Pool } from "undici";

const pool = new Pool(process.env.TARGET_URL, { connections: 64 });

export async function callTarget(request) {
  const headers = { "content-type": "application/json" };
  const response = await pool.request({ method: "POST", path: "/release", headers, body: JSON.stringify(request) });
  if (response.statusCode !== 200) throw new Error(`the target answered ${response.statusCode}`);
  return response.body.json();
}
