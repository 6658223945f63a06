/** Words that shape a question and say nothing of its subject. No stored index leaves them out, so this list is free to change. */
export const stopWords: ReadonlySet<string> = new Set(
  `a about also am an and any anything are as at be been being but by can could d did didn do does doesn don for from
  had has have he her here him his how i if in into is isn it its ll m many me much my not of on or our please re s shall she
  should so some something t tell than that the their them then there these they this those to us ve was wasn we were
  what when where which who whom whose why will with would you your
  的 了 吗 呢 吧 啊 是 在 和 与 及 或 有 也 都 就 很 最 把 被 对 从 个 这 那 哪 谁 几 我 你 他 她 它 请 里 用 要 会 能
  我们 你们 他们 我的
  你的 他的 的是 这个 那个 这些 那些 哪个 哪些 哪里 哪家 一个 一下 什么 怎么 怎样 怎么样 如何 为什么 为何 多少 是否 有没有 请问 关于`.split(
    /\s+/,
  ),
);
