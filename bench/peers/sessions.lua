-- 200 users, who take turns.
local cookies, turn = {}, 0

function request()
  turn = turn + 1
  return wrk.format(nil, nil, {Cookie = #cookies >= 200 and cookies[turn % 200 + 1] or nil})
end

function response(status, headers)
  if headers["Set-Cookie"] then table.insert(cookies, headers["Set-Cookie"]:match("[^;]+")) end
end
