-- For wrk: each request is a refund with a new id, for a new order. At the end it prints one line of JSON.
local template = '{"businessTransactionId":"%s","action":"shop:refund","target":"order-%s",'
  .. '"parameters":{"amount":60,"account":"main"}}'
local headers = { ["Content-Type"] = "application/json", Authorization = "Bearer " .. os.getenv("API_KEY") }
local pause = tonumber(os.getenv("PAUSE_MS"))
local sent = 0

function request()
  sent = sent + 1
  return wrk.format("POST", nil, headers, template:format("load-" .. sent, sent))
end

function delay()
  if sent == 0 then
    return tonumber(os.getenv("CONNECT_MS"))
  end
  return math.random(0, 2 * pause)
end

function done(summary)
  local errors = summary.errors
  print(('{"answers":%d,"refused":%d,"socketErrors":%d}'):format(
    summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
