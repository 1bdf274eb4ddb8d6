mapfold stream \
  -D stream.num.map.output.key.fields=2 -D mapreduce.partition.keypartitioner.options=-k1,1 \
  -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner -numReduceTasks 2 \
  -input samples/streaming/orders.csv -input samples/streaming/customers.csv -output joined \
  -file samples/streaming/join_mapper.py -mapper join_mapper.py \
  -file samples/streaming/join_reducer.py -reducer join_reducer.py
tail joined/part-*
