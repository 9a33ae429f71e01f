import { errorCodes } from "fastify";
import { expect, test } from "vitest";
import { publicErrorOf } from "../../src/server/errors.js";

test("a body that is too large is told the limit of its own route", () => {
  expect(publicErrorOf(new errorCodes.FST_ERR_CTP_BODY_TOO_LARGE(), 32_768).toJSON()).toMatchObject({
    code: "REQUEST_TOO_LARGE",
    error: expect.stringContaining("at most 32768 bytes"),
  });
});
