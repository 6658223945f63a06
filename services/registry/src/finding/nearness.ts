// A cosine means little by itself: unrelated texts have about 0.1 with one model, and 0.8 with another. So a request is
// also compared with fixed texts that ask for nothing, and nearness is counted from where those come.
import { dot, type Vector } from "./vectors.ts";

/** Idle sentences, empty phrases and noise, in both languages. */
export const decoys: readonly string[] = [
  "The old bridge was painted green last spring.",
  "My grandmother keeps bees behind her cottage.",
  "Why does the cat sleep on the stairs?",
  "He tied his shoes and went outside.",
  "Could you pass me the salt, please?",
  "The committee postponed its decision again.",
  "A glacier carved this valley long ago.",
  "I would like to sit down for a moment.",
  "Please do something about the squeaky door.",
  "What was the name of that tall man?",
  "She hummed while folding the towels.",
  "Can you help me with this?",
  "Does a thing and returns the result.",
  "A tool for various purposes.",
  "I need some information about something.",
  "Tell me more about it.",
  "Copper turns green in damp air.",
  "The goalkeeper dropped his gloves.",
  "Where did the children hide the spoon?",
  "Nobody came to the lighthouse that winter.",
  "hello there",
  "thanks, that is all",
  "lorem ipsum dolor sit amet",
  "xkcv bnmq wrtz",
  "jjjj kkkk llll",
  "foo bar baz",
  "zq7 0x3f 91kd",
  "test 123",
  "那座旧桥去年春天刷成了绿色。",
  "奶奶在屋后养了几箱蜜蜂。",
  "猫为什么总睡在楼梯上？",
  "他系好鞋带就出门了。",
  "请把盐递给我好吗？",
  "委员会又一次推迟了决定。",
  "我想坐下来歇一会儿。",
  "那个高个子叫什么名字？",
  "你能帮我处理一下这个吗？",
  "一个有多种用途的工具。",
  "你好，谢谢",
  "啊哦呃嗯哈",
];

/** So many may be near a request because they happen to share its subject. */
const luckyDecoys = 3;
/** A request that several decoys are this near is noise to the model, as Chinese is to one that knows only English. */
const maxConfusion = 0.4;

/** Gives a vector's nearness to the request, from 0 to 1. Undefined if the model can make nothing of the request. */
export function nearnessTo(request: Vector, decoyVectors: readonly Vector[]): ((vector: Vector) => number) | undefined {
  const cosines = decoyVectors.map((decoy) => dot(request, decoy)).sort((a, b) => b - a);
  const near = cosines[luckyDecoys] as number;
  const median = cosines[cosines.length >> 1] as number;
  if (dot(request, request) === 0 || near > 0.999 || (near - median) / (1 - median) > maxConfusion) return undefined;
  // The upper quartile: what an unrelated text reaches by being phrased alike.
  const chance = cosines[cosines.length >> 2] as number;
  return (vector) => Math.min(1, Math.max(0, (dot(request, vector) - chance) / (1 - chance)));
}
