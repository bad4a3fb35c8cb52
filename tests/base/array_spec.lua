local apo = require "apolune"
local refuses = require("support.numeric").refuses

describe("apo.array", function()
  it("reads like the list that it copies", function()
    local list = { 3, 1.5, -2 }
    local vector, seen = apo.array(list), {}
    list[1] = 0
    for i, value in ipairs(vector) do
      seen[i] = value
    end
    assert.same({ { 3, 1.5, -2 }, 3, { 3 } }, { seen, #vector, { vector:shape() } })
    for _, key in ipairs { 0, 4, -1, 1.5, math.mininteger, "size" } do
      assert.is_nil(vector[key])
    end
  end)

  it("holds rows, given as tables or arrays", function()
    local matrix = apo.array { { 1, 2 }, apo.array { 3, 4 }, { 5, 6 } }
    assert.same({ 3, 4, 3, 2 }, { #matrix, matrix[2][2], matrix:shape() })
    assert.same({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, apo.array(matrix):totable())
  end)

  it("cannot be changed", function()
    refuses("cannot be changed", function() apo.array({ 1 })[1] = 2 end)
  end)

  it("names the entry that it refuses", function()
    refuses("list must be a list, got number", apo.array, 1)
    refuses("list[2] must be a finite number, got nil", apo.array, { 1, nil, 3 })
    refuses("list[2] must be a finite number, got table", apo.array, { 1, {} })
    refuses("list[2] must be a row of numbers, got number", apo.array, { { 1 }, 2 })
    refuses("list[2] has 2 numbers, but list[1] has 1", apo.array, { { 1 }, { 2, 3 } })
    refuses("list[1][2] must be a finite number, got nil", apo.array, { { 1, nil, 3 } })
    local computed = apo.trace(function(x) return apo.math.sqrt(x[1]) end, { 0 }, { 1 }):values { 1, -1 }
    refuses("list[2] must be a finite number, got NaN", apo.array, computed)
  end)
end)
