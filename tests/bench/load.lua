-- Requests for wrk. The arguments are `KIND ORDER NODES TEMPLATE FIELD=DIVISOR/MODULUS...`, and names are as in fleet.py.
-- KIND is `get`, `post`, `result`, or `run` for those three in turn.
-- ORDER is `random`, or `once`: each node once, after which it prints the rate and ends.
local ffi = require("ffi")
ffi.cdef("int gettimeofday(long *time, void *zone);")

-- A prime, so that stepping by it reaches every node, and in no order of name or of storage.
local STRIDE = 7919

local function now()
  local time = ffi.new("long[2]")
  ffi.C.gettimeofday(time, nil)
  return tonumber(time[0]) + tonumber(time[1]) / 1e6
end

local function path(number)
  return string.format("/node/app%d-%d.example.test", number % 120, number)
end

local function gets(nodes)
  local prepared = {}
  for number = 0, nodes - 1 do prepared[number] = wrk.format("GET", path(number)) end
  return function(number) return prepared[number] end
end

local function result(number)
  local body = '{"outcome":"ok","run":"%08x-%04x-4000-8000-%012x","changes":1,"failures":0,"seconds":12.5}'
  body = string.format(body, os.time(), math.random(0, 65535), math.random(0, 2 ^ 47))
  return wrk.format("POST", path(number) .. "/runs", nil, body)
end

local function posts(arguments)
  local fields, parts, run = {}, {}, os.time() * 1e5
  for index = 5, #arguments do
    local name, divisor, modulus = arguments[index]:match("(%a+)=(%d+)/(%d+)")
    fields[name] = { tonumber(divisor), tonumber(modulus) }
  end
  for part in io.open(arguments[4]):read("*a"):gmatch("[^@]+") do parts[#parts + 1] = part end
  return function(number)
    local body = {}
    run = run + 1
    for index, part in ipairs(parts) do
      local field = index % 2 == 0 and fields[part]
      if index % 2 == 1 then body[index] = part
      elseif field then body[index] = math.floor(number / field[1]) % field[2]
      else body[index] = string.format("%d", run) end
    end
    return wrk.format("POST", path(number), nil, '{"facts":' .. table.concat(body) .. "}")
  end
end

local function runs(arguments)
  local steps = { function(number) return wrk.format("GET", path(number)) end, posts(arguments), result }
  local step = 0
  return function(number)
    step = step % #steps + 1
    return steps[step](number)
  end
end

function init(arguments)
  math.randomseed(now() * 1e3 % 1e9)
  local kind, order, nodes = arguments[1], arguments[2], tonumber(arguments[3])
  local make = kind == "get" and gets(nodes) or kind == "post" and posts(arguments) or kind == "run" and runs(arguments) or result
  if order == "random" then
    request = function() return make(math.random(0, nodes - 1)) end
    return
  end
  -- wrk makes one request only to look at it.
  local count, began = -1, 0
  request = function()
    count = count + 1
    if count == 1 then began = now() end
    if count > nodes then
      print(string.format("Requests/sec: %f", nodes / (now() - began)))
      os.exit(0)
    end
    return make(count * STRIDE % nodes)
  end
end

request = function() return wrk.format("GET", path(0)) end
