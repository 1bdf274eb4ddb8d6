mapfold stream samples/river.txt --mapper samples/streaming/word_mapper.py \
  --combiner samples/streaming/sum_reducer.py --reducer samples/streaming/sum_reducer.py
