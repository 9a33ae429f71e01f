/** Whatever goes wrong, the caller gets the one shape of error, and never an internal cause. */
import type { Socket } from "node:net";
import { asGatewayError, GatewayError, httpStatusOf } from "../api/errors.js";
import { JsonError } from "../evidence/json.js";

/** `bodyLimit` is that of the request's route, in bytes. */
export function publicErrorOf(error: unknown, bodyLimit: number): GatewayError {
  if (error instanceof GatewayError) return error;
  if (error instanceof JsonError) return new GatewayError("INVALID_REQUEST", error.message);
  const { code, statusCode = 500, message } = error as { code?: string; statusCode?: number; message: string };
  if (code === "FST_ERR_CTP_BODY_TOO_LARGE") {
    return new GatewayError("REQUEST_TOO_LARGE", `A body may be at most ${bodyLimit} bytes on this route.`);
  }
  if (code === "FST_ERR_CTP_INVALID_MEDIA_TYPE") {
    return new GatewayError("INVALID_REQUEST", "The body must be sent with Content-Type: application/json.");
  }
  if (statusCode < 500) return new GatewayError(statusCode === 404 ? "NOT_FOUND" : "INVALID_REQUEST", message);
  return asGatewayError(error);
}

/** For what never became a request: broken HTTP, or a client too slow to finish. */
export function answerClientError(error: Error & { code?: string }, socket: Socket): void {
  const slow = error.code === "ERR_HTTP_REQUEST_TIMEOUT";
  const refusal = new GatewayError(
    "INVALID_REQUEST",
    slow ? "The request took too long to arrive." : `This is not valid HTTP (${error.code}).`,
  );
  const body = JSON.stringify(refusal);
  const status = slow ? "408 Request Timeout" : `${httpStatusOf(refusal.code)} Bad Request`;
  if (socket.writable) {
    socket.write(
      `HTTP/1.1 ${status}\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\nConnection: close\r\n\r\n${body}`,
    );
  }
  socket.destroy();
}
