import { stopWords, wordsOf } from "@agent-reach/service-kit/words";

/** Beside the stop words of any question, those with which people ask for work. */
const fillers = new Set(
  `help just kindly let may might must such too very
  帮 帮我 帮忙 帮助 给 给我 想 我想 想要 我要 需要 可以 能否 能不能 可不可以 麻烦 您 一些 一份 下 一 为 以 将 并 不 没 没有
  到 去 来 着 过 得 地 之 其 而 但 还 又 再 让 向 于 呀 嘛 啥 好`.split(/\s+/),
);

/**
 * Words that come up in requests on any subject. A catalog is too small to show how common they are, so its statistics
 * alone would take each for a rare one.
 */
const vagueTerms = new Set([
  ...wordsOf(`able above access according across actually additional after again against all allow almost along already always
  among another anyone around ask assist assistance available away back based because become before begin believe
  below best better between big both bring certain come complete comprehensive consider could current currently
  describe detail detailed different during each easy either else enough ensure especially even ever every
  everything example explain far few find first follow full further general get give go going good got great happen
  hello hey hi high however idea important include including information instead interested keep kind know large
  last later least less like little long look lot made make mean more most much multiple need never new next no
  nothing now obtain off offer often ok okay old once one only other out over own particular people per perhaps
  person possible prefer provide put quick quickly quite rather ready really regarding related relevant request
  require right same say see seek seem several share show simple since small someone soon specific specifically
  start still such suggest suitable support sure take thank thanks thing think though through time today together
  tomorrow top try two type under understand until up use useful user using various want way well whether while wish
  within without wonder work yes yet`),
  ...`一些 一直 一起 上面 下面 东西 为了 主要 了解 事情 今天 介绍 你好 使用 信息 具体 其他 内容 告诉 喜欢 因为 如果 已经 希望 应该
  建议 开始 当前 所有 提供 支持 方法 时候 明天 最新 最近 有关 然后 现在 相关 看看 知道 简单 获取 觉得 详细 谢谢 进行 通过 问题 非常`.split(
    /\s+/,
  ),
]);

export const isTelling = (token: string): boolean => !stopWords.has(token) && !fillers.has(token);

export const isVague = (term: string): boolean => vagueTerms.has(term);
