#include <doctest/doctest.h>

#include <array>
#include <thread>

#include "js/language.hpp"
#include "mapfold/database.hpp"
#include "mapfold/script.hpp"

namespace mapfold {
namespace {

bool isSerial(const std::string& body) {
  const Runtime runtime({});
  Functors functors;
  functors.map.text = "function map() {" + body + "}";
  functors.map.javascript = true;
  functors.scope = OwnedValue::parse(R"js({
    n: 0, rates: {x: 1}, table: {x: {n: 1}}, list: ["x"], when: ISODate("2020-01-01"),
    rate: Code("function (k) { return rates[k]; }")})js");
  js::bind(functors, runtime);
  return functors.serial();
}

TEST_CASE("ordinary JavaScript jobs stay parallel") {
  for (const std::string body : {
           "for(i=0;i<this.a.length;i++)emit(i,1)",
           "total=0;for(j in this.a)total+=this.a[j];emit(1,total)",
           "var r={};r[this.k]=(r[this.k]||0)+1;emit(1,r)",
           "this.x=1;emit(rates[this.k],this)",
           "var t=table[this.k]||{};var o={};o.n=t.n;emit(1,o)",
           "if(list.indexOf(this.k)>=0)this.a.sort();emit(1,Math.max.apply(null,this.a))",
           "emit(rate(this.k),this.a.map(Number))",
           "this.a.forEach(function(x){emit(this.k,x)},this)",
           "var me=this;me.a.forEach(x=>emit(me.k,x))",
           "for(var k in this)if(Object.prototype.hasOwnProperty.call(this,k))emit(k,this[k].constructor===Array)",
           "var o=Object.assign({},this);o.z=1;emit(new Date(0),JSON.stringify(o))",
           "var d=new Date(0);d.setHours(0);emit(d,this.a instanceof Array);assert.eq(1,1)",
           "class P{constructor(x){this.x=x}};const {k,a:[b]}=this;emit(k,new P(b))",
           "if(this.k){y=1}else{y=2};emit(1,y)",
           "var c={};this.a.forEach(function(w){c[w]=c[w]||{n:0};c[w].n++});emit(1,c)",
           "var r=[];Array.prototype.push.apply(r,this.a);emit(1,r)",
           "list.forEach(function(x){emit(x,1)})",
       }) {
    CAPTURE(body);
    CHECK_FALSE(isSerial(body));
  }
}

TEST_CASE("JavaScript that may carry state is serial") {
  for (const std::string body : {
           "n++",
           "if(typeof z=='undefined')z=0;z++",
           "if(this.k)y=1;emit(1,y)",
           "rates.x=1",
           "var r=rates;r.x++",
           "var r=[rates];r[0].x++",
           "(function(r){r.x++})(rates)",
           "list.push(1)",
           "table[this.k].n++",
           "Object.values(table).forEach(t=>t.n++)",
           "for(const t of Object.values(table))t.n++",
           "var {x}=table;x.n++",
           "Object.assign(rates,{x:2})",
           "Array.prototype.push.call(list,1)",
           "[].push.apply(list,[1])",
           "Math.n=1",
           "Array.prototype.n=1",
           "this.__proto__.n=1",
           "this.a.constructor.n=1",
           "var p=[].push;p.n=1",
           "map.n=1",
           "arguments.callee.n=1",
           "emit.n=1",
           "(function(){this.q=1})()",
           "globalThis.q=1",
           "eval('n++')",
           "with(rates){x++}",
           "emit(RegExp.$1,1)",
           "{let n=0};n++",
           "h();y=1;function h(){emit(1,typeof y)}",
           "when.setTime(5)",
           "delete rates.x",
           "\"use serial\";",
           "this.x=rates;this.x.x++",
           "var o={r:rates};o.r.x++",
           "try{throw rates}catch(e){e.x++}",
           "(this.k?rates:{}).x++",
           "[n]=[n+1]",
           "for(n of [n+1]);",
           "n ||= 1",
           "rates.valueOf().x++",
           "Object(rates).x++",
           "Object.getPrototypeOf({}).q=1",
           "t=rates;t.x++",
           "list['pu'+'sh'](1)",
           "Object.assign(...[rates,{x:5}])",
           "list?.push(1)",
           "[rates].forEach(Object.freeze)",
           "Array.shuffle(list)",
           "list.length=0",
           "(rates||{}).x++",
           "Array.sum([rates]).x++",
           "(function(r=rates){r.x++})()",
           "var k=function*(){yield rates};k().next().value.x++",
       }) {
    CAPTURE(body);
    CHECK(isSerial(body));
  }
}

TEST_CASE("JavaScript mixes with callables, in jobs on several threads at once") {
  const Collection numbers = Collection::of(Json::parse(R"([{"n": 1}, {"n": 2}, {"n": 4}])"));
  std::array<Json, 3> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Json& result : results) {
      threads.emplace_back([&] {
        const auto map = [](const Document& document, Emitter& emit) { emit("sum", document["n"]); };
        result = numbers.mapReduce(map, "function (key, values) { return Array.sum(values); }").results.toJson();
      });
    }
  }
  for (const Json& result : results) CHECK(result.dump() == R"([{"_id":"sum","value":7}])");
}

TEST_CASE("functions compile outside a job, on any thread") {
  const Runtime runtime({});
  const OwnedValue texts = object({{"join", "(a, b, c) => ({all: [a, b, c]})"}, {"fail", "function () {\n null.x; }"}});
  const auto functions = js::prepareFunctions(texts, Value(), runtime, true, false);
  CHECK_FALSE(functions->carriesState());
  std::string joined;
  std::jthread([&] {
    joined = functions->compile("join")->call(std::array<Value, 3>{1, "b", int64_t{1} << 60}).toString();
  }).join();
  CHECK(joined == R"({"all":[1,"b",1152921504606846976]})");
  CHECK_THROWS_WITH_AS(functions->compile("fail")->call({}), doctest::Contains("line 2: TypeError"), Error);
  CHECK_THROWS_WITH_AS(js::prepareFunctions(view(object({{"body", "function ( {"}})), Value(), runtime, true, false),
                       doctest::Contains("body function: line 1: SyntaxError"), Error);
}

TEST_CASE("a stop token ends a script past its catch") {
  std::stop_source source;
  ScriptOptions options;
  options.execution.stop = source.get_token();
  options.print = [&](std::string_view) { source.request_stop(); };
  CHECK_THROWS_WITH_AS(runScript("print(1); for (;;) try { for (;;); } catch (e) {}", options), "the job was cancelled",
                       Error);
  CHECK(runScript("quit(4)") == 4);
}

}  // namespace
}  // namespace mapfold
