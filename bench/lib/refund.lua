-- For wrk, on one thread: each request is a refund with a new id, for a new order. It prints one line of JSON.
local template = '{"businessTransactionId":"%s","action":"shop:refund","target":"order-%s",'
  .. '"parameters":{"amount":78000,"currency":"INR","reason":"order_not_delivered"},'
  .. '"signals":{"customerVerified":true}}'
local authorization = "Bearer " .. os.getenv("API_KEY")
local run = os.getenv("RUN_ID")
local sent = 0

function init()
  math.randomseed(tonumber(run, 16))
end

function request()
  sent = sent + 1
  -- The random part comes first, so that ids fall all over an index, as UUIDs do.
  local id = ("%08x-%s-%s-8000-%012x"):format(math.random(0, 0x7fffffff), run:sub(1, 4), run:sub(5, 8), sent)
  -- Restate takes its idempotency key from the header.
  local headers = { ["Content-Type"] = "application/json", ["Idempotency-Key"] = id, Authorization = authorization }
  return wrk.format("POST", nil, headers, template:format(id, id))
end

function done(summary, latency)
  local errors = summary.errors
  print(('{"requests":%d,"seconds":%f,"medianMs":%f,"p99Ms":%f,"errors":%d}'):format(
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
