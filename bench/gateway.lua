-- wrk's script for gateway.sh. Its arguments: insert|read SAS PAYLOAD PARTITIONS ROWS
-- The URL is the table's. Reads expect PARTITIONS x ROWS entities to be there.

local headers = {
  ["Accept"] = "application/json;odata=minimalmetadata",
  ["Content-Type"] = "application/json",
  ["Prefer"] = "return-no-content",
  ["x-ms-version"] = "2019-02-02",
}
local threads = 0

function setup(thread)
  threads = threads + 1
  thread:set("thread_number", threads)
end

function init(args)
  local workload, sas, payload = args[1], args[2], args[3]
  local partitions, rows = tonumber(args[4]), tonumber(args[5])
  local count = 0

  -- Requests are put together beforehand as far as they can be: wrk shares the servers' cores.
  if workload == "insert" then
    local template = '{"PartitionKey":"p%04d","RowKey":"%02d-%010d","payload":"' .. payload .. '"}'
    local sample = template:format(0, 0, 0)
    local head = wrk.format("POST", wrk.path .. "?" .. sas, headers, sample):sub(1, -#sample - 1)
    request = function()
      count = count + 1
      return head .. template:format(count % partitions, thread_number, count)
    end
  else
    local reads = {}
    for partition = 1, partitions do
      for row = 1, rows do
        local keys = ("(PartitionKey='p%d',RowKey='%d')?"):format(partition, row)
        reads[#reads + 1] = wrk.format("GET", wrk.path .. keys .. sas, headers)
      end
    end
    math.randomseed(thread_number)
    request = function() return reads[math.random(#reads)] end
  end
end

-- Successes a second, the median and 99th percentile in milliseconds, and failures.
function done(summary, latency)
  local errors = summary.errors
  print(("result %.0f %.1f %.1f %d"):format(
    (summary.requests - errors.status) / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
