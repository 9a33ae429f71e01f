/** The source of docs/vectors/evidence.json. Every expected result is written here, and none comes from a verifier. */
import { canonical, sha256 } from "../../src/evidence/canonical.js";
import { signedNote } from "../../src/evidence/checkpoint.js";
import { taggedMessage } from "../../src/evidence/seal.js";
import { defaultKey, hashIn, ORIGIN, receiptOf, release, request, seal, testKey, time } from "./forge.js";

const stranger = testKey("stranger", "default");
const secondKey = testKey("key-2");
const oneKey = { default: defaultKey.pem };
const bothKeys = { ...oneKey, "key-2": secondKey.pem };

const refund = request("refund-1");
const { authorization, intent, record } = release(refund);
const about = { businessTransactionId: "refund-1", createdAt: time(300) };
const resolution = seal("resolution", {
  kind: "resolution",
  ...about,
  intentHash: intent.intentHash,
  resolution: "NOT_EXECUTED",
  note: "Not on the provider's statement.",
  resolvedBy: "operator",
});
const refusal = seal("refusal", {
  kind: "refusal",
  ...about,
  code: "POLICY_DENIED",
  reason: "Finance handles refunds above ₹50,000.",
  ...request("refund-1", { parameters: { amount: 9_000_000 }, rule: "too-large" }),
});
const keyDocument = seal("key", {
  kind: "key",
  origin: ORIGIN,
  author: { name: "operator", verified: false },
  createdAt: time(),
  change: "ADDED",
  keyId: "key-2",
  pem: secondKey.pem,
});
const oddParameters = JSON.parse(String.raw`{
  "reason": "\u0000\u001f\u007f\u2028 \"\\/ é e\u0301 😀", "\ufb33": 1, "😀": 2, "10": 3, "9": 4, "": 5,
  "__proto__": {"a": 1}, "toJSON": "text",
  "numbers": [0.1, 1e-7, 0.000001, 1.5e15, 333333333.3333333, 9007199254740991, -9007199254740991, 5e-324]
}`);
const oddRecord = release(request("refund-2", { parameters: oddParameters })).record;
const recordWith = (members, key = defaultKey) => {
  const { trustRecordHash: _hash, signature: _signature, ...content } = record;
  return seal("trust-record", { ...content, ...members }, key);
};
const nested = (levels) => JSON.parse(`${"[".repeat(levels)}${"]".repeat(levels)}`);

const leaves = Object.entries({ key: keyDocument, authorization, intent, "trust-record": record, resolution }).map(
  ([kind, document]) => ({ kind, hash: hashIn(document) }),
);
const bareReceipt = receiptOf(leaves, 3);
const receipt = { ...bareReceipt, trustRecord: record };
const checkpointText = receipt.checkpoint.slice(0, receipt.checkpoint.indexOf("\n\n") + 1);
const noteBy = (key, name, text = checkpointText) => signedNote(text, name, key.pem, key.sign(Buffer.from(text)));
const cosignature = noteBy(stranger, "witness.example.org").slice(checkpointText.length + 1);

const withSignature = (document, members) => ({ ...document, signature: { ...document.signature, ...members } });
const withValue = (change) => withSignature(intent, { value: change(intent.signature.value) });
const rehashed = ({ hash: _hash, signature, ...content }) => ({
  ...content,
  hash: sha256(canonical(content)),
  signature,
});
const asText = (document, from, to) => JSON.stringify(document).replace(from, to);

function withLooseBits(value) {
  return `${value.slice(0, 85)}${String.fromCharCode(value.charCodeAt(85) + 1)}==`;
}

function withUnreducedScalar(value) {
  const order = 2n ** 252n + 27742317777372353535851937790883648493n;
  const bytes = Buffer.from(value, "base64");
  const scalar = BigInt(`0x${Buffer.from(bytes.subarray(32)).reverse().toString("hex")}`) + order;
  bytes.set(Buffer.from(scalar.toString(16).padStart(64, "0"), "hex").reverse(), 32);
  return bytes.toString("base64");
}

function taggedIntent() {
  const { intentHash: _hash, signature, ...content } = intent;
  const document = rehashed({ ...content, kind: "intent", signature });
  return withSignature(document, { value: defaultKey.sign(taggedMessage("intent", document.hash)).toString("base64") });
}

const cases = [];
function add(expected, name, reason, input, keys = oneKey) {
  cases.push({ name, ...expected, reason, keys, json: typeof input === "string" ? input : JSON.stringify(input) });
}
const good = (kind, ...rest) => add({ valid: true, kind, hashValid: true, signatureValid: true }, ...rest);
const malformed = (...rest) => add({ valid: false }, ...rest);
const badHash = (...rest) => add({ valid: false, hashValid: false, signatureValid: true }, ...rest);
const badSignature = (...rest) => add({ valid: false, hashValid: true, signatureValid: false }, ...rest);
const badBoth = (...rest) => add({ valid: false, hashValid: false, signatureValid: false }, ...rest);

good("authorization", "authorization", "It has expired, and is still genuine.", authorization);
good("intent", "intent", "It signs its canonical bytes.", intent);
good("trust-record", "trust-record", "It signs a tagged hash and embeds its authorization.", record);
good("refusal", "refusal", "It names its own kind.", refusal);
good("resolution", "resolution", "Its intentHash does not make it an intent.", resolution);
good("key", "key", "Governance documents are signed in the same way.", keyDocument);
good("trust-record", "odd-parameters", "Names sort by UTF-16 code unit, and text is not normalised.", oddRecord);
good("intent", "other-layout", "Layout is not signed.", `\ufeff${JSON.stringify(intent, null, "\t")}\r\n`);
good("trust-record", "other-spelling", "5.0e4 and 50000 are one number.", asText(record, ":50000,", ":5.0e4,"));
good("trust-record", "unknown-signed-member", "It was signed, so it is hashed as it stands.", recordWith({ x: 1 }));
good("trust-record", "nested-64", "64 levels is the limit.", recordWith({ x: nested(63) }));
good("intent", "other-signedAt", "signedAt is not signed.", withSignature(intent, { signedAt: time(9) }));
good("trust-record", "two-keys", "The key was rotated after the release.", recordWith({}, secondKey), bothKeys);
good("receipt", "receipt", "The proof leads from the record's leaf to a signed root.", receipt);
good("receipt", "receipt-without-record", "It proves the inclusion of a leaf alone.", bareReceipt);
good("receipt", "receipt-last-leaf", "The last leaf of five has a proof of one hash.", receiptOf(leaves, 4));
good("receipt", "receipt-only-leaf", "A tree of one leaf has an empty proof.", receiptOf(leaves.slice(0, 1), 0));
good("receipt", "receipt-cosigned", "Other keys' signatures on a note are passed over.", {
  ...receipt,
  checkpoint: receipt.checkpoint + cosignature,
});

badBoth("altered-intent", "The target was changed.", { ...intent, target: "order-2" });
badBoth("altered-record", "The status was changed.", asText(record, '"EXECUTED"', '"FAILED"'));
badBoth("added-member", "A member was added after signing.", { ...intent, approved: true });
badBoth("added-proto", "__proto__ is a member like any other.", asText(intent, "{", '{"__proto__":{"a":1},'));
badBoth("added-null", "A null member is a member.", { ...resolution, extra: null });
badBoth("removed-member", "The note was removed.", { ...resolution, note: undefined });
badHash("altered-hash", "The stated hash is not the content's.", { ...intent, intentHash: sha256("") });
badSignature("altered-authorization", "Its expiry was moved.", asText(authorization, time(120), time(999)));
badSignature("rehashed", "The hash fits the change, and the signature does not.", rehashed({ ...refusal, code: "X" }));
badSignature("other-kind", "A signature holds for one kind only.", rehashed({ ...resolution, kind: "finding" }));
badSignature("wrong-key", "Another key was given for its id.", intent, { default: stranger.pem });
badSignature("key-under-other-id", "The right key was given for another id.", intent, { "key-2": defaultKey.pem });
badSignature("no-keys", "No key was given.", intent, {});
badSignature("inherited-key-id", "No key of that id was given.", withSignature(intent, { keyId: "constructor" }));
badSignature(
  "own-key",
  "A key in the document is not trusted.",
  seal("key", { kind: "key", pem: stranger.pem }, stranger),
);
badSignature("unreduced-scalar", "RFC 8032 requires S below the group's order.", withValue(withUnreducedScalar));
badSignature("one-of-two-keys", "The authorization's key was not given.", recordWith({}, secondKey), {
  "key-2": secondKey.pem,
});
badSignature(
  "forged-authorization",
  "The embedded authorization is a stranger's.",
  recordWith({
    authorization: release(refund, stranger).authorization,
  }),
);
badHash(
  "unbound-transaction",
  "It is not the transaction that was authorized.",
  recordWith({
    transaction: { ...refund.transaction, target: "order-2" },
  }),
);
badHash(
  "unbound-decision",
  "decisionId is not the decision's hash.",
  recordWith({
    decision: { ...refund.decision, rule: "other" },
  }),
);
badHash(
  "unbound-signals",
  "signalsHash is not the signals' hash.",
  release(refund, defaultKey, {
    authorization: { signalsHash: sha256("{}") },
  }).record,
);
badHash("unbound-id", "The record's id is not its transaction's.", recordWith({ businessTransactionId: "refund-2" }));

malformed("signature-extra-member", "Nothing covers it.", withSignature(intent, { note: "approved" }));
malformed("authorization-extra-member", "Nothing covers it.", { ...authorization, note: "approved" });
malformed("signedAt-not-a-time", "It must not carry text.", withSignature(intent, { signedAt: "approved" }));
malformed("signedAt-missing", "A signature has four members.", withSignature(intent, { signedAt: undefined }));
malformed("other-algorithm", "Only ed25519 is defined.", withSignature(intent, { algorithm: "none" }));
malformed("no-signature", "It is not signed.", { ...intent, signature: undefined });
malformed(
  "base64-unpadded",
  "Base64 has one accepted form.",
  withValue((value) => value.slice(0, -2)),
);
malformed(
  "base64-line-break",
  "Base64 has one accepted form.",
  withValue((value) => `${value}\n`),
);
malformed("base64-loose-bits", "Unused bits must be zero.", withValue(withLooseBits));
malformed(
  "short-signature",
  "A signature is 64 bytes.",
  withValue((value) => value.slice(0, 84)),
);
malformed(
  "authorization-version-2",
  "Only version 1 is defined.",
  seal("authorization", { ...authorization.payload, version: 2 }),
);
malformed("authorization-as-intent", "An intent has an intentId.", seal("intent", authorization.payload));
malformed(
  "intent-as-authorization",
  "A payload has no intentId.",
  seal("authorization", { ...authorization.payload, intentId: "1" }),
);
malformed("intent-naming-its-kind", "Three kinds never name themselves.", taggedIntent());
malformed("unknown-kind", "It is not a kind of document.", seal("approval-statement", { kind: "approval-statement" }));
malformed("repeated-member", "Readers disagree on which one counts.", asText(intent, "{", '{"target":"order-2",'));
malformed("repeated-member-escaped", "Names are compared once decoded.", asText(intent, "{", '{"\\u0074arget":"x",'));
malformed("unsafe-integer", "It is beyond 2^53 - 1.", recordWith({ x: 2 ** 53 }));
malformed("unsafe-exponent", "It is beyond 2^53 - 1, however it is spelt.", recordWith({ x: 1e21 }));
malformed("lone-surrogate", "It is not Unicode text.", asText(recordWith({ x: "\ufffd" }), "\ufffd", "\\ud800"));
malformed("nested-65", "64 levels is the limit.", recordWith({ x: nested(64) }));
malformed("not-a-number", "NaN is not JSON.", asText(intent, "{", '{"x":NaN,'));
malformed("truncated", "It is not JSON.", JSON.stringify(intent).slice(0, -1));
malformed("array", "A document is an object.", [intent]);
malformed("empty-object", "It is of no kind.", {});

const receiptWith = (members) => ({ ...receipt, ...members });
badHash("receipt-other-index", "The proof is for leaf 3.", receiptWith({ index: 2 }));
badHash("receipt-index-beyond", "The tree has five leaves.", receiptWith({ index: 5 }));
badHash(
  "receipt-reordered-proof",
  "The proof does not lead to the root.",
  receiptWith({ proof: receipt.proof.toReversed() }),
);
badHash("receipt-short-proof", "A hash is missing.", receiptWith({ proof: receipt.proof.slice(1) }));
badHash("receipt-long-proof", "A hash is left over.", receiptWith({ proof: [...receipt.proof, receipt.proof[0]] }));
badHash(
  "receipt-other-record",
  "The record is genuine, but is not this leaf.",
  receiptWith({ trustRecord: oddRecord }),
);
badSignature(
  "receipt-foreign-checkpoint",
  "A stranger signed it.",
  receiptWith({ checkpoint: noteBy(stranger, ORIGIN) }),
);
badSignature(
  "receipt-other-key-name",
  "The key's name must be the origin.",
  receiptWith({ checkpoint: noteBy(defaultKey, "other") }),
);
badSignature(
  "receipt-altered-size",
  "The proof fits six leaves too, but five were signed.",
  asText(receipt, "\\n5\\n", "\\n6\\n"),
);
malformed(
  "receipt-padded-size",
  "A size has no leading zero.",
  receiptWith({
    checkpoint: noteBy(defaultKey, ORIGIN, checkpointText.replace("\n5\n", "\n05\n")),
  }),
);
malformed("receipt-unsigned-checkpoint", "The note has no signature.", receiptWith({ checkpoint: checkpointText }));
malformed("receipt-extra-member", "Nothing covers it.", receiptWith({ executionStatus: "EXECUTED" }));
malformed("receipt-index-as-text", "An index is a number.", receiptWith({ index: "3" }));
malformed("receipt-index-as-boolean", "An index is a number.", { ...receiptOf(leaves, 1), index: true });
malformed("receipt-with-intent", "trustRecord holds a Trust Record.", { ...receiptOf(leaves, 2), trustRecord: intent });

export const publishedVectors = {
  description:
    "Verify the text in `json` with `keys`. The result must agree with `valid`, and with `kind`, `hashValid` and " +
    "`signatureValid` where a case has them. The format is specified in docs/evidence-format.md.",
  cases,
};
