-- Requests for wrk: `get NODES`, `runs NODES`, or `post NODES TEMPLATE FIELD=DIVISOR/MODULUS...`. Names are as in fleet.py.
local threads = 0

function setup(thread)
  threads = threads + 1
  thread:set("seed", threads)
end

local function path(number)
  return string.format("/node/app%d-%d.example.test", number % 120, number)
end

function init(arguments)
  math.randomseed(seed)
  local nodes = tonumber(arguments[2])
  if arguments[1] == "get" then
    local prepared = {}
    for number = 0, nodes - 1 do prepared[number] = wrk.format("GET", path(number)) end
    request = function() return prepared[math.random(0, nodes - 1)] end
    return
  end
  if arguments[1] == "runs" then
    local result = '{"outcome":"ok","run":"%08x-%04x-4000-8000-%012x","changes":1,"failures":0,"seconds":12.5}'
    request = function()
      local body = string.format(result, os.time(), math.random(0, 65535), math.random(0, 2 ^ 47))
      return wrk.format("POST", path(math.random(0, nodes - 1)) .. "/runs", nil, body)
    end
    return
  end
  local fields, parts, run = {}, {}, seed * 1e9
  for index = 4, #arguments do
    local name, divisor, modulus = arguments[index]:match("(%a+)=(%d+)/(%d+)")
    fields[name] = { tonumber(divisor), tonumber(modulus) }
  end
  for part in io.open(arguments[3]):read("*a"):gmatch("[^@]+") do parts[#parts + 1] = part end
  request = function()
    local number, body = math.random(0, nodes - 1), {}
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

request = function() return wrk.format("GET", path(0)) end
